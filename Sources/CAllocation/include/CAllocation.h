// The Swift and C++ runtimes abort when an allocation fails. This has `handler` called first; it must not return.
// The program must be linked with --wrap for malloc, aligned_alloc and posix_memalign.
void shark_on_failed_allocation(void (*handler)(void));
