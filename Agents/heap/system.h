// The few services of the kernel that the agent needs everywhere.
#ifndef SHARK_HEAP_SYSTEM_H
#define SHARK_HEAP_SYSTEM_H

#include "base.h"

enum { PAUSES_PER_SECOND = 10000, TASK_NAME_BYTES = 16 };

// In nanoseconds, on the recorder's clock.
uint64_t now(void);
// Zeroed private pages, or null.
void *map_memory(size_t size);
void unmap_memory(void *start, size_t size);
void close_file(long file);
void pause_briefly(void);
// Calls `use` with each line of a file, newline included. A very long line comes in pieces, and a missing file has none.
void read_lines(const char *path, void (*use)(const char *line, size_t length));
// The C library's strtoul. From glibc 2.38 that name stands for a symbol which musl lacks, so no musl program would start.
unsigned long parse_number(const char *text, char **end, int radix) __asm__("strtoul");
// Writes the digits with no terminator, and returns their end.
char *put_number(char *text, uint64_t number, unsigned radix);

#endif
