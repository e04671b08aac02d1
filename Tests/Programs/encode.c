// Prints libpfm4's own encoding of an event.
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

int main(int count, char **arguments) {
  struct perf_event_attr event = {.size = sizeof event};
  pfm_perf_encode_arg_t request = {.attr = &event, .size = sizeof request};
  if (count < 2 || pfm_initialize() != PFM_SUCCESS) return 1;
  if (pfm_get_os_event_encoding(arguments[1], PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) return 1;
  printf("0x%x 0x%lx 0x%lx", event.type, (unsigned long)event.config, (unsigned long)event.config1);
  return 0;
}
