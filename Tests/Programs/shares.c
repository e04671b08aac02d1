// Spends 60, 30 and 10% of its CPU time in three functions. The argument is the number of 100 ms rounds.
#include <stdlib.h>

#include "spin.h"

NOINLINE void sixty(void) { SPIN(60); }
NOINLINE void thirty(void) { SPIN(30); }
NOINLINE void ten(void) { SPIN(10); }

int main(int count, char **arguments) {
  for (int rounds = count > 1 ? atoi(arguments[1]) : 10; rounds > 0; rounds--) {
    sixty();
    thirty();
    ten();
  }
  return 0;
}
