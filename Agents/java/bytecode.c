// Puts hooks into a method's code: at its start, before each return, where it catches, and in a handler of last resort.
#include "agent.h"

#include <stdlib.h>

enum { LDC_W = 0x13, IFEQ = 0x99, JSR = 0xa8, TABLESWITCH = 0xaa, LOOKUPSWITCH, IRETURN, RETURN = 0xb1, INVOKESPECIAL = 0xb7,
       INVOKESTATIC, NEW = 0xbb, ATHROW = 0xbf, WIDE = 0xc4, IFNULL = 0xc6, IFNONNULL, GOTO_W, JSR_W, IINC = 0x84 };
// A switch is aligned to four bytes, and stays so.
enum { HOOK_SIZE = 8 };

// What becomes of an old offset. A jump goes to `start`, where any hooks are, and the instruction itself is at `own`.
struct place {
  uint32_t start, own;
  bool is_catch;
};

struct rewriter {
  struct buffer *out;
  const struct pool *pool;
  unsigned id;
  struct reader code;
  uint32_t length;
  struct place *places;
  // The handler of last resort covers from here to the end, unless this is the end.
  uint32_t covered_from;
  bool has_failed;
};

static bool is_return(unsigned operation) { return operation >= IRETURN && operation <= RETURN; }
static bool is_short_jump(unsigned operation) { return (operation >= IFEQ && operation <= JSR) || operation == IFNULL || operation == IFNONNULL; }

static size_t operand_size(unsigned operation) {
  switch (operation) {
  case 0x10: case 0x12: case 0x15 ... 0x19: case 0x36 ... 0x3a: case 0xa9: case 0xbc: return 1;
  case 0x11: case 0x13: case 0x14: case IINC: case IFEQ ... JSR: case 0xb2 ... 0xb8: case NEW: case 0xbd: case 0xc0: case 0xc1:
  case IFNULL: case IFNONNULL: return 2;
  case 0xc5: return 3;
  case 0xb9: case 0xba: case GOTO_W: case JSR_W: return 4;
  default: return 0;
  }
}

static struct reader take_instruction(struct reader *code, uint32_t offset) {
  struct reader rest = *code;
  unsigned operation = take_number(&rest, 1);
  if (operation == TABLESWITCH || operation == LOOKUPSWITCH) {
    take(&rest, 3 - offset % 4 + 4);
    uint32_t first = take_number(&rest, 4);
    take(&rest, operation == LOOKUPSWITCH ? 8 * (size_t)first : 4 * ((size_t)(take_number(&rest, 4) - first) + 1));
  } else {
    take(&rest, operation == WIDE ? (take_number(&rest, 1) == IINC ? 4 : 2) : operand_size(operation));
  }
  return take(code, rest.has_failed ? SIZE_MAX : (size_t)(rest.next - code->next));
}

static struct place place(struct rewriter *self, uint32_t offset) {
  if (offset <= self->length && self->places[offset].start) return self->places[offset];
  self->has_failed = true;
  return (struct place){0};
}

static void lay_out(struct rewriter *self, struct reader handlers, bool is_constructor) {
  while (handlers.next < handlers.end) {
    take(&handlers, 4);
    uint32_t start = take_number(&handlers, 2);
    // A handler of everything is a `finally`, which may cover itself, and would loop if its hook overflowed the stack.
    if (take_number(&handlers, 2) && start < self->length) self->places[start].is_catch = true;
  }
  uint32_t next = HOOK_SIZE, after_super = 0;
  int unfinished_objects = 0, super_calls = 0;
  for (struct reader code = self->code; code.next < code.end && !self->has_failed;) {
    struct place *place = &self->places[code.next - self->code.next];
    struct reader instruction = take_instruction(&code, (uint32_t)(code.next - self->code.next));
    uint32_t size = (uint32_t)(instruction.end - instruction.next), operation = take_number(&instruction, 1);
    self->has_failed = code.has_failed;
    place->start = next;
    place->own = next + HOOK_SIZE * (place->is_catch + is_return(operation));
    next = place->own + size;
    unfinished_objects += operation == NEW;
    if (operation != INVOKESPECIAL || !is_constructor_call(self->pool, take_number(&instruction, 2))) continue;
    if (unfinished_objects) unfinished_objects--;
    else super_calls++, after_super = next;
  }
  self->places[self->length].start = next;
  // The verifier allows no one handler both before and after `this` is initialised.
  self->covered_from = !is_constructor ? HOOK_SIZE : super_calls == 1 ? after_super : next;
  self->has_failed |= next + HOOK_SIZE + 1 > 0xffff;
}

static void put_hook(struct rewriter *self, enum hook hook) {
  put_number(self->out, 3, LDC_W << 16 | self->id);
  put_number(self->out, 3, INVOKESTATIC << 16 | self->pool->hooks[hook]);
  put_number(self->out, 2, 0);
}

static void put_jump(struct rewriter *self, struct reader *instruction, uint32_t offset, unsigned size) {
  uint32_t old = take_number(instruction, size);
  int32_t distance = (int32_t)(place(self, offset + (size == 2 ? (uint32_t)(int16_t)old : old)).start - self->places[offset].own);
  self->has_failed |= size == 2 && distance != (int16_t)distance;
  put_number(self->out, size, (uint32_t)distance);
}

static void put_instructions(struct rewriter *self) {
  put_hook(self, ENTER_HOOK);
  for (struct reader code = self->code; code.next < code.end;) {
    uint32_t offset = (uint32_t)(code.next - self->code.next);
    struct reader instruction = take_instruction(&code, offset);
    unsigned operation = take_number(&instruction, 1);
    if (self->places[offset].is_catch) put_hook(self, CATCH_HOOK);
    if (is_return(operation)) put_hook(self, EXIT_HOOK);
    put_number(self->out, 1, operation);
    if (is_short_jump(operation)) put_jump(self, &instruction, offset, 2);
    if (operation == GOTO_W || operation == JSR_W) put_jump(self, &instruction, offset, 4);
    if (operation == TABLESWITCH || operation == LOOKUPSWITCH) {
      put_rest(self->out, take(&instruction, 3 - offset % 4));
      put_jump(self, &instruction, offset, 4);
      put_rest(self->out, take(&instruction, operation == TABLESWITCH ? 8 : 4));
      while (instruction.next < instruction.end) {
        if (operation == LOOKUPSWITCH) put_rest(self->out, take(&instruction, 4));
        put_jump(self, &instruction, offset, 4);
      }
    }
    put_rest(self->out, instruction);
  }
}

static void put_types(struct rewriter *self, struct reader *map, unsigned count) {
  enum { OBJECT = 7, UNINITIALIZED };
  for (; count; count--) {
    unsigned kind = take_number(map, 1);
    put_number(self->out, 1, kind);
    if (kind == OBJECT) put_rest(self->out, take(map, 2));
    if (kind == UNINITIALIZED) put_number(self->out, 2, place(self, take_number(map, 2)).own);
  }
}

// Frames are written in their long forms, which hold any distance.
static void put_stack_map(struct rewriter *self, struct reader map, bool has_handler) {
  enum { SAME_WITH_ITEM = 247, SAME = 251, FULL = 255 };
  unsigned count = map.next ? take_number(&map, 2) : 0;
  put_number(self->out, 2, count + has_handler);
  uint32_t old = UINT32_MAX, new = UINT32_MAX;
  for (; count && !map.has_failed; count--) {
    unsigned kind = take_number(&map, 1);
    old += 1 + (kind < 128 ? kind % 64 : take_number(&map, 2));
    if (kind < 128) kind = kind < 64 ? SAME : SAME_WITH_ITEM;
    put_number(self->out, 3, kind << 16 | ((place(self, old).start - new - 1) & 0xffff));
    new = place(self, old).start;
    if (kind != FULL) put_types(self, &map, kind == SAME_WITH_ITEM ? 1 : kind > SAME ? kind - SAME : 0);
    for (int list = 0; kind == FULL && list < 2; list++) {
      unsigned types = take_number(&map, 2);
      put_number(self->out, 2, types);
      put_types(self, &map, types);
    }
  }
  self->has_failed |= map.has_failed;
  if (!has_handler) return;
  // No locals, and one Throwable on the stack.
  put_number(self->out, 3, FULL << 16 | ((self->places[self->length].start - new - 1) & 0xffff));
  put_number(self->out, 4, 1);
  put_number(self->out, 3, 7 << 16 | self->pool->throwable);
}

// Lines and variables that start with the method still do.
static void put_debug_table(struct rewriter *self, struct reader table, bool has_lengths, unsigned *first_line) {
  put_rest(self->out, take(&table, 2));
  while (table.next < table.end && !table.has_failed) {
    uint32_t old = take_number(&table, 2), new = old ? place(self, old).start : 0, value = take_number(&table, 2);
    put_number(self->out, 2, new);
    put_number(self->out, 2, has_lengths ? place(self, old + value).start - new : value);
    if (has_lengths) put_rest(self->out, take(&table, 6));
    else if (!*first_line) *first_line = value;
  }
}

static size_t begin_attribute(struct buffer *out, unsigned name) {
  put_number(out, 2, name);
  put_number(out, 4, 0);
  return out->size;
}

// Any other attribute, such as a type annotation, may hold offsets, and the JVM has no use for it.
static void put_attributes(struct rewriter *self, struct reader *from, bool has_handler, unsigned *line) {
  struct reader map = {0};
  size_t count_offset = self->out->size;
  unsigned written = 0;
  put_number(self->out, 2, 0);
  for (unsigned count = take_number(from, 2); count; count--) {
    unsigned name = take_number(from, 2);
    struct reader contents = take(from, take_number(from, 4));
    bool is_variables = is_text(self->pool, name, "LocalVariableTable") || is_text(self->pool, name, "LocalVariableTypeTable");
    if (is_text(self->pool, name, "StackMapTable")) map = contents;
    if (!is_variables && !is_text(self->pool, name, "LineNumberTable")) continue;
    size_t start = begin_attribute(self->out, name);
    put_debug_table(self, contents, is_variables, line);
    set_number(self->out, start - 4, 4, (uint32_t)(self->out->size - start));
    written++;
  }
  if (self->pool->has_stack_maps) {
    size_t start = begin_attribute(self->out, self->pool->stack_map_name);
    put_stack_map(self, map, has_handler);
    set_number(self->out, start - 4, 4, (uint32_t)(self->out->size - start));
    written++;
  }
  set_number(self->out, count_offset, 2, written);
}

static void put_all(struct rewriter *self, struct reader handlers, struct reader *attributes, unsigned *line) {
  uint32_t end = self->places[self->length].start;
  bool has_handler = self->covered_from < end;
  put_number(self->out, 4, end + (has_handler ? HOOK_SIZE + 1 : 0));
  put_instructions(self);
  if (has_handler) put_hook(self, EXIT_HOOK), put_number(self->out, 1, ATHROW);
  put_number(self->out, 2, (uint32_t)(handlers.end - handlers.next) / 8 + has_handler);
  for (unsigned field = 0; handlers.next < handlers.end; field++) {
    uint32_t value = take_number(&handlers, 2);
    put_number(self->out, 2, field % 4 == 3 ? value : place(self, value).start);
  }
  if (has_handler) put_number(self->out, 4, self->covered_from << 16 | end), put_number(self->out, 4, end << 16);
  put_attributes(self, attributes, has_handler, line);
}

bool put_traced_code(struct buffer *out, struct reader from, const struct pool *pool, unsigned id, bool is_constructor, unsigned *line) {
  struct rewriter self = {.out = out, .pool = pool, .id = id};
  uint32_t stack = take_number(&from, 2), locals = take_number(&from, 2);
  self.length = take_number(&from, 4);
  self.code = take(&from, self.length);
  struct reader handlers = take(&from, 8 * take_number(&from, 2));
  if (from.has_failed || stack > 0xfff0 || id > 0xffff || !(self.places = calloc(self.length + 1, sizeof *self.places))) return false;
  lay_out(&self, handlers, is_constructor);
  put_number(out, 2, stack ? stack + 1 : 2);
  put_number(out, 2, locals);
  if (!self.has_failed) put_all(&self, handlers, &from, line);
  free(self.places);
  return !self.has_failed && !from.has_failed;
}
