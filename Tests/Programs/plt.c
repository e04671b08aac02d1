// Calls a tiny library function in a loop, so that a good part of its time is in the PLT stub.
#include "spin.h"

int tiny(int value);

int main(void) {
  for (double end = thread_milliseconds() + 500; thread_milliseconds() < end;) {
    for (int round = 0; round < 100000; round++) tiny(round);
  }
  return 0;
}
