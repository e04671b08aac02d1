#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

// From the Swift runtime, which has no public header for it. With no buffer, the result comes from malloc.
char *_swift_backtrace_demangle(const char *name, size_t length, char *buffer, size_t *capacity);
char *swift_demangle(const char *name, size_t length, char *buffer, size_t *capacity, unsigned flags);
