// `exported` stays in the dynamic symbol table after stripping. `concealed`, right behind it, does not.
#include "spin.h"

NOINLINE void exported(void) { SPIN(100); }
NOINLINE static void concealed(void) { SPIN(200); }

int main(void) {
  exported();
  concealed();
  KEEP_FRAME();
  return 0;
}
