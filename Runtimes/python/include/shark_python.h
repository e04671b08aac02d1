// What the walker of CPython's frames works with, and what it gives. It runs in three places: in the kernel
// (../kernel/sampler.c), in the heap agent, and in the recorder (recorder.c).
#ifndef SHARK_PYTHON_H
#define SHARK_PYTHON_H

#include <stdbool.h>
#include <stdint.h>

#define SHARK_PYTHON_OLDEST_MINOR 9
#define SHARK_PYTHON_NEWEST_MINOR 14
// A longer chain, or a cyclic one, is not read. With this many, a walk fits the kernel's 32 KiB for a per-CPU value.
#define SHARK_PYTHON_MOST_LINKS 1984
#define SHARK_PYTHON_MOST_THREADS 8192
// Enough of _PyRuntime to hold its _Py_DebugOffsets.
#define SHARK_PYTHON_DEBUG_OFFSET_WORDS 96

// The sizes of buffers are powers of two, so that a mask shows the kernel's verifier that an index is in bounds.
#define SHARK_PYTHON_OBJECT_BYTES 256
#define SHARK_PYTHON_NAME_BYTES 1024
#define SHARK_PYTHON_FILE_BYTES 4096
#define SHARK_PYTHON_LINE_TABLE_BYTES 16384

// Offsets into one version's structures. Those that a version lacks are zero.
struct shark_python_layout {
  uint32_t minor;
  // In _PyRuntimeState, PyInterpreterState and PyThreadState. In 3.11 and 3.12, `thread_frame` leads to a _PyCFrame.
  uint32_t interpreters;
  uint32_t next_interpreter;
  uint32_t threads;
  uint32_t next_thread;
  uint32_t thread_id;
  uint32_t thread_frame;
  uint32_t cframe_frame;
  uint32_t cframe_previous;
  // In a frame. The position is f_lasti up to 3.10, and then a pointer. The marker is is_entry in 3.11, and then owner.
  uint32_t frame_previous;
  uint32_t frame_code;
  uint32_t frame_position;
  uint32_t frame_marker;
  // In PyCodeObject. Up to 3.10 there is no qualified name, and that offset is the plain name's.
  uint32_t code_name;
  uint32_t code_qualified_name;
  uint32_t code_file;
  uint32_t code_line_table;
  uint32_t code_first_line;
  uint32_t code_bytecode;
  // In the free-threaded 3.14, each thread runs a copy of the bytecode: the code's array of them, and a frame's index.
  uint32_t code_copies;
  uint32_t frame_copy;
  // In every object, in a type, in one of variable size, in bytes and in a string.
  uint32_t object_type;
  uint32_t type_flags;
  uint32_t object_size;
  uint32_t bytes_data;
  uint32_t text_length;
  uint32_t text_state;
  uint32_t text_kind_bit;
  uint32_t ascii_data;
  uint32_t text_data;
};

// One interpreter in one process.
struct shark_python_interpreter {
  // The address of _PyRuntime.
  uint64_t runtime;
  struct shark_python_layout layout;
};

// A call of the native evaluator runs the frames from the start of the chain, or from the entry before, up to an entry.
#define SHARK_PYTHON_FRAME 0
// Its value is an address in the native frame of that call.
#define SHARK_PYTHON_ENTRY 1
// Up to 3.10, each frame has a call of its own.
#define SHARK_PYTHON_FRAME_AND_ENTRY 2

struct shark_python_link {
  // Of a frame, its code's identity. An address would not do: code objects are freed, and their memory is reused.
  uint64_t value;
  // In bytes, into the bytecode. It is negative before the first instruction.
  int32_t offset;
  uint32_t kind;
};

// Its name, its file and its line table come after it. A width is the bytes that each character takes.
struct shark_python_code {
  uint32_t record;
  int32_t first_line;
  uint64_t identity;
  uint16_t name_bytes;
  uint16_t file_bytes;
  uint16_t line_table_bytes;
  uint8_t name_width;
  uint8_t file_width;
};

// How the recorder feeds the walker.
struct shark_python_feed {
  void *context;
  // Copies the target's memory, and returns whether it could.
  bool (*fetch)(void *context, void *buffer, uint64_t address, uint32_t size);
  bool (*is_described)(void *context, uint64_t identity);
  void (*take_code)(void *context, const void *record, uint32_t size);
  void (*take_links)(void *context, const struct shark_python_link *links, uint32_t count);
};

// `runtime` holds the first words of _PyRuntime, which only 3.13 and later need. False for an unknown version.
bool shark_python_find_layout(struct shark_python_layout *layout, uint32_t minor, const uint64_t *runtime);

// Walks the frames of the thread that calls itself `tid`, and returns whether they could be read. `salt` goes into each
// identity. `state` is where the thread's PyThreadState was last found, or zero, and is brought up to date.
bool shark_python_walk(const struct shark_python_feed *feed, const struct shark_python_interpreter *interpreter,
                       uint32_t tid, uint64_t salt, uint64_t *state);

#endif
