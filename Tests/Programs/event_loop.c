// event_loop MODE: a loop that is healthy for a while, and then spends 1.5 s in one handler.
//   poll       it waits in poll between short handlers
//   heartbeat  it never waits, and calls shark_heartbeat
//   endless    it stalls for good after a few rounds
//   busy       it waits at first, and then only polls without waiting; it never stalls
#include <poll.h>
#include <string.h>

#include "../../Sources/CShark/include/shark.h"
#include "spin.h"

NOINLINE void short_handler(void) { SPIN(2); }
NOINLINE void long_handler(void) { SPIN(1500); }

int main(int count, char **arguments) {
  if (count < 2) return 2;
  int is_busy = strcmp(arguments[1], "busy") == 0;
  for (int round = 0; round < (is_busy ? 800 : 220); round++) {
    if (strcmp(arguments[1], "heartbeat") == 0) shark_heartbeat(); else poll(NULL, 0, round < 100 || !is_busy ? 5 : 0);
    short_handler();
    while (round == 40 && strcmp(arguments[1], "endless") == 0) long_handler();
    if (round == 210 && !is_busy) long_handler();
  }
  return 0;
}
