// Where each version of CPython keeps things, on a 64-bit machine.
#ifndef SHARK_PYTHON_LAYOUTS_H
#define SHARK_PYTHON_LAYOUTS_H

#include "include/shark_python.h"

enum { FIRST_SELF_DESCRIBING_MINOR = 13 };

#define OBJECT_HEADERS \
  .object_type = 8, .type_flags = 168, .object_size = 16, .bytes_data = 32, .text_length = 16, .text_state = 32

// These are `offsetof` in each version's own headers.
static const struct shark_python_layout fixed_layouts[] = {
    {.minor = 9, OBJECT_HEADERS, .text_kind_bit = 2, .ascii_data = 48, .text_data = 72,
     .interpreters = 32, .threads = 8, .next_thread = 8, .thread_id = 176, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_position = 104,
     .code_name = 112, .code_qualified_name = 112, .code_file = 104, .code_line_table = 120, .code_first_line = 40},
    {.minor = 10, OBJECT_HEADERS, .text_kind_bit = 2, .ascii_data = 48, .text_data = 72,
     .interpreters = 32, .threads = 8, .next_thread = 8, .thread_id = 176, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_position = 96,
     .code_name = 112, .code_qualified_name = 112, .code_file = 104, .code_line_table = 120, .code_first_line = 40},
    {.minor = 11, OBJECT_HEADERS, .text_kind_bit = 2, .ascii_data = 48, .text_data = 72,
     .interpreters = 40, .threads = 16, .next_thread = 8, .thread_id = 152, .thread_frame = 56,
     .cframe_frame = 8, .cframe_previous = 16,
     .frame_previous = 48, .frame_code = 32, .frame_position = 56, .frame_marker = 68,
     .code_name = 120, .code_qualified_name = 128, .code_file = 112, .code_line_table = 136, .code_first_line = 72,
     .code_bytecode = 184},
    {.minor = 12, OBJECT_HEADERS, .text_kind_bit = 2, .ascii_data = 40, .text_data = 56,
     .interpreters = 40, .threads = 72, .next_thread = 8, .thread_id = 136, .thread_frame = 56,
     .cframe_frame = 0, .cframe_previous = 8,
     .frame_previous = 8, .frame_code = 0, .frame_position = 56, .frame_marker = 70,
     .code_name = 120, .code_qualified_name = 128, .code_file = 112, .code_line_table = 136, .code_first_line = 68,
     .code_bytecode = 192},
};

// Later versions list their offsets in _Py_DebugOffsets. These give, for each offset, the word of that list which has it.
static const struct shark_python_layout listed_layouts[] = {
    {.minor = 13, .object_type = 45, .type_flags = 49, .object_size = 65, .bytes_data = 66,
     .text_length = 69, .text_state = 68, .ascii_data = 70,
     .interpreters = 5, .next_interpreter = 8, .threads = 9, .next_thread = 21, .thread_id = 24, .thread_frame = 23,
     .frame_previous = 29, .frame_code = 30, .frame_position = 31, .frame_marker = 33,
     .code_name = 36, .code_qualified_name = 37, .code_file = 35, .code_line_table = 38, .code_first_line = 39,
     .code_bytecode = 43},
    {.minor = 14, .object_type = 51, .type_flags = 55, .object_size = 75, .bytes_data = 76,
     .text_length = 79, .text_state = 78, .ascii_data = 80,
     .interpreters = 5, .next_interpreter = 8, .threads = 9, .next_thread = 24, .thread_id = 27, .thread_frame = 26,
     .frame_previous = 32, .frame_code = 33, .frame_position = 34, .frame_marker = 36,
     .code_name = 41, .code_qualified_name = 42, .code_file = 40, .code_line_table = 43, .code_first_line = 44,
     .code_bytecode = 48, .code_copies = 49, .frame_copy = 38},
};

// "xdebugpy".
#define DEBUG_OFFSETS_COOKIE 0x7970677562656478
enum { COOKIE_WORD = 0, VERSION_WORD = 1, FREE_THREADED_WORD = 2 };
// In PY_VERSION_HEX. An alpha or a beta may order the list in another way.
enum { RELEASE_LEVEL_SHIFT = 4, RELEASE_LEVEL_MASK = 0xF, RELEASE_CANDIDATE = 0xC };
// A string that is not ASCII has a length and a pointer for its UTF-8 form before its characters.
enum { UTF8_FIELD_BYTES = 16 };

static bool read_listed_layout(struct shark_python_layout *layout, uint32_t minor, const uint64_t *runtime) {
  if (runtime[COOKIE_WORD] != DEBUG_OFFSETS_COOKIE) return false;
  if ((runtime[VERSION_WORD] >> RELEASE_LEVEL_SHIFT & RELEASE_LEVEL_MASK) < RELEASE_CANDIDATE) return false;
  uint32_t fields[sizeof *layout / sizeof(uint32_t)];
  __builtin_memcpy(fields, &listed_layouts[minor - FIRST_SELF_DESCRIBING_MINOR], sizeof fields);
  for (unsigned index = 0; index < sizeof fields / sizeof *fields; index++) {
    if (fields[index]) fields[index] = (uint32_t)runtime[fields[index]];
  }
  __builtin_memcpy(layout, fields, sizeof fields);
  layout->minor = minor;
  layout->text_data = layout->ascii_data + UTF8_FIELD_BYTES;
  // The free-threaded 3.14 gives the field before the kind a whole byte.
  layout->text_kind_bit = minor >= 14 && runtime[FREE_THREADED_WORD] ? 8 : 2;
  return true;
}

static bool find_layout(struct shark_python_layout *layout, uint32_t minor, const uint64_t *runtime) {
  if (minor < SHARK_PYTHON_OLDEST_MINOR || minor > SHARK_PYTHON_NEWEST_MINOR) return false;
  if (minor >= FIRST_SELF_DESCRIBING_MINOR) return read_listed_layout(layout, minor, runtime);
  *layout = fixed_layouts[minor - SHARK_PYTHON_OLDEST_MINOR];
  return true;
}

#endif
