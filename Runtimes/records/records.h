// What the kernel's program and the recorder tell each other, whatever the runtime.
#ifndef SHARK_RECORDS_H
#define SHARK_RECORDS_H

#include <stdint.h>

// The kinds of record in the ring. Each starts with its kind.
// A struct shark_reading, and then its links, the innermost first.
#define SHARK_PYTHON_CHAIN_RECORD 1
// A struct shark_python_code.
#define SHARK_PYTHON_CODE_RECORD 2
// A struct shark_reading, and then as much of a struct shark_swift_tasks as is in use.
#define SHARK_SWIFT_TASKS_RECORD 3

// The chain could not be read.
#define SHARK_READING_IS_BROKEN 1
// The kernel stamped its sample before it ran the program.
#define SHARK_READING_FOLLOWS_SAMPLE 2
// The record before this one, on this CPU, found no room.
#define SHARK_READING_FOLLOWS_LOSS 4

struct shark_reading {
  uint32_t record;
  uint32_t flags;
  uint32_t cpu;
  uint32_t link_count;
  uint64_t time;
  uint64_t program_counter;
  uint64_t stack_pointer;
};

// Tells an address space from any other, and stays the same across a fork. /proc/PID/stat has these three.
struct shark_address_space {
  uint64_t code_start;
  uint64_t code_end;
  uint64_t stack_start;
};

#endif
