// Walks the frames of one CPython thread.
#ifndef SHARK_PYTHON_WALKER_H
#define SHARK_PYTHON_WALKER_H

#include "../records/records.h"
#include "../steps.h"
#include "include/shark_python.h"

// A walker in the interpreter's own process defines READS_IN_PLACE, and then copies no objects.
#ifdef READS_IN_PLACE
typedef const uint8_t *object_bytes;
#else
typedef uint8_t object_bytes[SHARK_PYTHON_OBJECT_BYTES];
#endif

struct walk {
  struct shark_python_layout layout;
  uint64_t salt;
  // The thread that is sought: by its thread pointer where that is known, and else by its ID.
  uint64_t thread_pointer;
  uint64_t tid;
  // The next of each to be looked at. Once the thread is found, `state` is its own.
  uint64_t interpreter;
  uint64_t state;
  uint64_t frame;
  uint64_t cframe;
  // The innermost _PyCFrame, for as long as it may turn out to be half built.
  uint64_t doubted_cframe;
  // An entry that is due before the next frame.
  uint64_t entry;
  // The code of the latest frame.
  uint64_t code;
  uint64_t identity;
  _Alignas(8) object_bytes frame_bytes;
  _Alignas(8) object_bytes code_bytes;
  struct shark_reading chain;
  struct shark_python_link links[SHARK_PYTHON_MOST_LINKS];
};

struct description {
  struct shark_python_code code;
  uint8_t bytes[SHARK_PYTHON_NAME_BYTES + SHARK_PYTHON_FILE_BYTES + SHARK_PYTHON_LINE_TABLE_BYTES];
};

// The walker's user defines these two. The second is called for each code object, and can use `describe_code`.
WALKER bool fetch(struct walk *walk, void *buffer, uint64_t address, uint32_t size);
WALKER bool meet_code(struct walk *walk);

WALKER uint64_t word_in(const uint8_t *object, uint32_t offset) {
  uint64_t word;
  __builtin_memcpy(&word, __builtin_assume_aligned(object + masked(offset, SHARK_PYTHON_OBJECT_BYTES - 8), 8), 8);
  return word;
}

WALKER int32_t int_in(const uint8_t *object, uint32_t offset) {
  int32_t number;
  __builtin_memcpy(&number, __builtin_assume_aligned(object + masked(offset, SHARK_PYTHON_OBJECT_BYTES - 4), 4), 4);
  return number;
}

// Zero where it cannot be read.
WALKER uint64_t word_at(struct walk *walk, uint64_t address) {
  uint64_t word = 0;
  return fetch(walk, &word, address, sizeof word) ? word : 0;
}

#ifdef READS_IN_PLACE
enum { LOWEST_ADDRESS = 4096 };

WALKER bool fetch_object(struct walk *walk, object_bytes *object, uint64_t address, uint32_t one, uint32_t other) {
  (void)walk, (void)one, (void)other;
  *object = (const uint8_t *)address;
  return address >= LOWEST_ADDRESS;
}
#else
// Copies an object up to the end of the later of two words.
WALKER bool fetch_object(struct walk *walk, object_bytes *object, uint64_t address, uint32_t one, uint32_t other) {
  uint32_t end = ((one > other ? one : other) | 7) + 1;
  return fetch(walk, *object, address, (uint32_t)masked(end, SHARK_PYTHON_OBJECT_BYTES - 1));
}
#endif

// Finding the thread.

// Where glibc and musl keep a thread's ID, from its pthread_t.
#define GLIBC_TID (IS_ARM64 ? 208 : 720)
#define MUSL_TID (IS_ARM64 ? 32 : 48)
enum { LARGEST_PTHREAD = 4096 };

// A state's thread_id is its pthread_t. On x86-64 that is the thread pointer, and on arm64 it ends there.
WALKER bool is_sought(struct walk *walk, uint64_t state) {
  uint64_t pointer = word_at(walk, state + walk->layout.thread_id);
  if (!pointer) return false;
  if (walk->thread_pointer) return walk->thread_pointer - pointer <= (IS_ARM64 ? LARGEST_PTHREAD : 0);
  return (uint32_t)word_at(walk, pointer + GLIBC_TID) == walk->tid ||
         (uint32_t)word_at(walk, pointer + MUSL_TID) == walk->tid;
}

// In 3.11 and 3.12, each call of the evaluator has a _PyCFrame. Goes on from the one before `cframe`.
WALKER void step_out_of(struct walk *walk, uint64_t cframe) {
  walk->doubted_cframe = 0;
  walk->cframe = word_at(walk, cframe + walk->layout.cframe_previous);
  walk->frame = word_at(walk, walk->cframe + walk->layout.cframe_frame);
}

// Starts the chain at a state's innermost frame, and returns whether it has one.
WALKER bool start_at(struct walk *walk, uint64_t state) {
  walk->state = state;
  walk->frame = word_at(walk, state + walk->layout.thread_frame);
  if (walk->layout.cframe_previous) {
    walk->cframe = walk->frame;
    walk->doubted_cframe = walk->cframe;
    walk->frame = word_at(walk, walk->cframe + walk->layout.cframe_frame);
    if (!walk->frame) step_out_of(walk, walk->cframe);
  }
  return walk->frame != 0;
}

WALKER void reset_walk(struct walk *walk) {
  walk->frame = 0;
  walk->doubted_cframe = 0;
  walk->entry = 0;
  walk->code = 0;
  walk->chain.link_count = 0;
}

// Returns whether the thread's frames are at `guess`, where they were before. If not, call `search_step` until it is done.
WALKER bool begin_search(struct walk *walk, uint64_t runtime, uint64_t guess) {
  reset_walk(walk);
  if (guess && is_sought(walk, guess) && start_at(walk, guess)) return true;
  walk->state = 0;
  walk->interpreter = word_at(walk, runtime + walk->layout.interpreters);
  return false;
}

// A thread that is not found, or runs no Python code, has an empty chain.
WALKER enum step search_step(struct walk *walk) {
  if (walk->state) {
    if (is_sought(walk, walk->state) && start_at(walk, walk->state)) return DONE;
    walk->state = word_at(walk, walk->state + walk->layout.next_thread);
    return GO_ON;
  }
  if (!walk->interpreter) return DONE;
  walk->state = word_at(walk, walk->interpreter + walk->layout.threads);
  walk->interpreter = word_at(walk, walk->interpreter + walk->layout.next_interpreter);
  return GO_ON;
}

// Following the chain.

// From 3.12, the frame that marks an entry has this owner, or a later one.
enum { OWNED_BY_EVALUATOR = 3 };
// A chain that breaks after more links than this is not taken for the leavings of an earlier call.
enum { MOST_STALE_LINKS = 2, MOST_CHAIN_STEPS = SHARK_PYTHON_MOST_LINKS + MOST_STALE_LINKS + 2 };
// 3.14 tags its references in the lowest bit.
#define REFERENCE_TAG ((uint64_t)1)
// 2^64 over the golden ratio.
#define IDENTITY_MULTIPLIER 0x9E3779B97F4A7C15

WALKER uint64_t mixed(uint64_t hash, uint64_t value) {
  uint64_t product = (hash ^ value) * IDENTITY_MULTIPLIER;
  return product ^ product >> 32;
}

// When a code object is freed and another is made, each of its parts may well get the same address again. So the identity
// also takes in the name's hash, which follows its length; and for a module, whose name says nothing, two more lengths.
WALKER uint64_t identity_of_code(struct walk *walk) {
  const struct shark_python_layout *layout = &walk->layout;
  const uint8_t *code = walk->code_bytes;
  uint64_t file = word_in(code, layout->code_file);
  uint64_t line_table = word_in(code, layout->code_line_table);
  int32_t first_line = int_in(code, layout->code_first_line);
  uint64_t hash = mixed(mixed(walk->salt, walk->code), word_in(code, layout->object_size));
  hash = mixed(mixed(hash, file), line_table);
  hash = mixed(mixed(hash, (uint32_t)first_line), word_in(code, layout->code_qualified_name));
  hash = mixed(hash, word_at(walk, word_in(code, layout->code_name) + layout->text_length + 8));
  if (first_line > 1) return hash;
  return mixed(mixed(hash, word_at(walk, file + layout->text_length)), word_at(walk, line_table + layout->object_size));
}

WALKER bool load_code(struct walk *walk, uint64_t code) {
  if (!code) return false;
  if (code == walk->code) return true;
  if (!fetch_object(walk, &walk->code_bytes, code, walk->layout.code_line_table, walk->layout.code_copies)) return false;
  walk->code = code;
  walk->identity = identity_of_code(walk);
  return meet_code(walk);
}

WALKER int32_t offset_in_code(struct walk *walk) {
  const struct shark_python_layout *layout = &walk->layout;
  if (layout->minor <= 10) {
    // 3.10 counts instructions, which are two bytes each.
    return (int32_t)((uint32_t)int_in(walk->frame_bytes, layout->frame_position) * (layout->minor == 10 ? 2 : 1));
  }
  uint64_t bytecode = walk->code + layout->code_bytecode;
  if (layout->code_copies) {
    // The array starts with its size.
    uint64_t index = (uint32_t)int_in(walk->frame_bytes, layout->frame_copy);
    if (index) bytecode = word_at(walk, word_in(walk->code_bytes, layout->code_copies) + 8 + 8 * index);
  }
  return (int32_t)(word_in(walk->frame_bytes, layout->frame_position) - bytecode);
}

WALKER enum step add_link(struct walk *walk, uint32_t kind, uint64_t value, int32_t offset) {
  uint64_t count = masked(walk->chain.link_count, 0xFFFF);
  if (count >= SHARK_PYTHON_MOST_LINKS) return BROKEN;
  struct shark_python_link *link = &walk->links[count];
  link->value = value;
  link->offset = offset;
  link->kind = kind;
  walk->chain.link_count = (uint32_t)count + 1;
  return GO_ON;
}

// At an entry, the _PyCFrame before must lead to the same caller as the frames do.
WALKER bool leave_cframe(struct walk *walk) {
  uint64_t previous = word_at(walk, walk->cframe + walk->layout.cframe_previous);
  if (!previous || word_at(walk, previous + walk->layout.cframe_frame) != walk->frame) return false;
  walk->cframe = previous;
  walk->doubted_cframe = 0;
  return true;
}

WALKER enum step add_next_link(struct walk *walk) {
  const struct shark_python_layout *layout = &walk->layout;
  uint64_t entry = walk->entry;
  walk->entry = 0;
  if (entry) return add_link(walk, SHARK_PYTHON_ENTRY, entry, 0);
  uint64_t frame = walk->frame;
  if (!frame) return DONE;
  if (!fetch_object(walk, &walk->frame_bytes, frame, layout->frame_position, layout->frame_marker)) return BROKEN;
  walk->frame = word_in(walk->frame_bytes, layout->frame_previous);
  uint8_t marker = walk->frame_bytes[masked(layout->frame_marker, SHARK_PYTHON_OBJECT_BYTES - 1)];
  if (layout->minor >= 12 && marker >= OWNED_BY_EVALUATOR) {
    if (layout->minor == 12 && !leave_cframe(walk)) return BROKEN;
    return add_link(walk, SHARK_PYTHON_ENTRY, frame, 0);
  }
  if (!load_code(walk, word_in(walk->frame_bytes, layout->frame_code) & ~REFERENCE_TAG)) return BROKEN;
  if (layout->minor == 11 && marker) {
    walk->entry = walk->cframe;
    if (!leave_cframe(walk)) return BROKEN;
  }
  uint32_t kind = layout->minor <= 10 ? SHARK_PYTHON_FRAME_AND_ENTRY : SHARK_PYTHON_FRAME;
  return add_link(walk, kind, walk->identity, offset_in_code(walk));
}

// An evaluator lists its _PyCFrame before it has filled that in, and unlinks its frame before it takes that off the list.
// Meanwhile it runs no Python code, and the true chain is its caller's. The recorder checks this against the native stack.
WALKER enum step chain_step(struct walk *walk) {
  enum step step = add_next_link(walk);
  uint64_t doubted = walk->doubted_cframe;
  if (step == GO_ON || !doubted) return step;
  if (walk->chain.link_count > MOST_STALE_LINKS) return BROKEN;
  reset_walk(walk);
  step_out_of(walk, doubted);
  return GO_ON;
}

// Describing a code object.

// Py_TPFLAGS_BYTES_SUBCLASS and Py_TPFLAGS_UNICODE_SUBCLASS.
enum { IS_BYTES = 1 << 27, IS_TEXT = 1 << 28 };
// A string's state, from its kind on. The kind is the width of a character; a compact string holds its characters itself.
enum { TEXT_KIND_MASK = 7, TEXT_IS_COMPACT = 8, TEXT_IS_ASCII = 16 };

WALKER bool has_type(struct walk *walk, uint64_t object, uint64_t flag) {
  return word_at(walk, word_at(walk, object + walk->layout.object_type) + walk->layout.type_flags) & flag;
}

// Copies as much of a string as fits, and returns its bytes; or zero, where it is empty or no string.
WALKER uint32_t fetch_text(struct walk *walk, uint8_t *buffer, uint32_t room, uint64_t text, uint8_t *width) {
  const struct shark_python_layout *layout = &walk->layout;
  uint64_t state = word_at(walk, text + layout->text_state) >> masked(layout->text_kind_bit, 31);
  if (!has_type(walk, text, IS_TEXT) || !(state & TEXT_IS_COMPACT)) return 0;
  *width = state & TEXT_KIND_MASK;
  uint64_t size = word_at(walk, text + layout->text_length) * *width;
  uint32_t kept = (uint32_t)masked(size < room ? size : room - 4, room - 1);
  uint64_t data = text + (state & TEXT_IS_ASCII ? layout->ascii_data : layout->text_data);
  return fetch(walk, buffer, data, kept) ? kept : 0;
}

// Describes the latest frame's code, and returns the size of that record; or zero, where it is no code object. A line table
// that is not in memory is left out.
WALKER uint32_t describe_code(struct walk *walk, struct description *description) {
  const struct shark_python_layout *layout = &walk->layout;
  struct shark_python_code *code = &description->code;
  code->record = SHARK_PYTHON_CODE_RECORD;
  code->identity = walk->identity;
  code->first_line = int_in(walk->code_bytes, layout->code_first_line);
  code->file_width = 1;

  uint64_t name = word_in(walk->code_bytes, layout->code_qualified_name);
  uint64_t name_bytes = fetch_text(walk, description->bytes, SHARK_PYTHON_NAME_BYTES, name, &code->name_width);
  if (!name_bytes) return 0;
  code->name_bytes = (uint16_t)name_bytes;
  uint64_t end = masked(name_bytes, SHARK_PYTHON_NAME_BYTES - 1);

  uint64_t file = word_in(walk->code_bytes, layout->code_file);
  uint64_t file_bytes = fetch_text(walk, description->bytes + end, SHARK_PYTHON_FILE_BYTES, file, &code->file_width);
  if (!file_bytes && !has_type(walk, file, IS_TEXT)) return 0;
  code->file_bytes = (uint16_t)file_bytes;
  end += masked(file_bytes, SHARK_PYTHON_FILE_BYTES - 1);

  uint64_t table = word_in(walk->code_bytes, layout->code_line_table);
  uint64_t size = has_type(walk, table, IS_BYTES) ? word_at(walk, table + layout->object_size) : 0;
  size = masked(size < SHARK_PYTHON_LINE_TABLE_BYTES ? size : UINT64_MAX, SHARK_PYTHON_LINE_TABLE_BYTES - 1);
  if (!fetch(walk, description->bytes + end, table + layout->bytes_data, (uint32_t)size)) size = 0;
  code->line_table_bytes = (uint16_t)size;
  return (uint32_t)(sizeof *code + end + size);
}

#endif
