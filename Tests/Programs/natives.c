// Native functions for Python to call. Each has one caller in the scripts, so a native frame shows which Python frames
// must be above it.
#include "spin.h"

void first(unsigned long rounds) { WORK(rounds); }
void second(unsigned long rounds) { WORK(rounds); }
void spin(int milliseconds) { SPIN(milliseconds); }

void call_first(void (*callback)(void)) {
  callback();
  KEEP_FRAME();
}

void call_second(void (*callback)(void)) {
  callback();
  KEEP_FRAME();
}
