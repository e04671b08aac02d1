// Works under a thread name that is awkward in every format.
#include <sys/prctl.h>

#include "spin.h"

int main(void) {
  prctl(PR_SET_NAME, "=a b;) \n\xff\033<\",|");
  SPIN(200);
  return 0;
}
