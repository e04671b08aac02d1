// Exports what an interpreter of Python 3.99 would.
#include "spin.h"

const unsigned long Py_Version = 0x036300F0;
char PyCode_Type[408] = {1};
char _PyRuntime[1024] = {1};

NOINLINE void _PyEval_EvalFrameDefault(void) { SPIN(100); }

NOINLINE void PyEval_EvalCode(void) {
  _PyEval_EvalFrameDefault();
  KEEP_FRAME();
}

int main(void) {
  PyEval_EvalCode();
  return 0;
}
