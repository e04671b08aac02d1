#include <perfmon/pfmlib.h>

// The argument for PFM_OS_PERF_EVENT. libpfm4's header for it clashes with linux/perf_event.h.
struct shark_pfm_encoding {
  void *attributes;
  char **full_name;
  size_t size;
  int index, cpu, flags, padding;
};
