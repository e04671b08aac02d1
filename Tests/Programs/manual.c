// The program of the manual's examples. It serves 50 requests, or with the argument `forever` never stops.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../Sources/CShark/include/shark.h"
#include "spin.h"

void *volatile leaked;

__attribute__((noipa)) void parse(int input) {
  leaked = calloc(1, 5000);
  if (read(input, leaked, 100) < 0) abort();
  for (double end = thread_milliseconds() + 2; thread_milliseconds() < end;) {}
}

int main(int count, char **arguments) {
  int input = open("/dev/zero", O_RDONLY);
  for (int request = 1; request <= 50 || (count > 1 && !strcmp(arguments[1], "forever")); request++) {
    shark_begin("request", request);
    parse(input);
    usleep(request % 25 ? 500 : 60000);
    shark_end("request", request);
  }
  return 0;
}
