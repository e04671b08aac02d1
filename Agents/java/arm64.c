// Finds the caller of generated code that has no whole frame, which AsyncGetCallTrace cannot. The instructions are those of
// HotSpot's MacroAssembler::build_frame, remove_frame and safepoint_poll.
#include "agent.h"

#ifdef __aarch64__
enum { FRAME_POINTER = 29, LINK = 30, SAVED_REGISTERS = 33, INSTRUCTION_BYTES = 4, RECORD_BYTES = 16 };
enum { LARGEST_STUB_FRAME = 4096, LONGEST_ENTRY = 6, LONGEST_POLL = 5 };

struct pattern {
  uint32_t bits, mask;
};

// "stp x29, x30, [sp, #-16]!", "mov x29, sp" and "ldp x29, x30, [sp], #16".
static const struct pattern push_record = {0xA9BF7BFD, ~0u}, link_record = {0x910003FD, ~0u}, pop_record = {0xA8C17BFD, ~0u};
// "sub sp, sp, #n" and "stp x29, x30, [sp, #n]", and the two that undo them.
static const struct pattern grow = {0xD10003FF, 0xFFC003FF}, store_record = {0xA9007BFD, 0xFFC07FFF};
static const struct pattern load_record = {0xA9407BFD, 0xFFC07FFF}, shrink = {0x910003FF, 0xFFC003FF};
static const struct pattern ret = {0xD65F03C0, ~0u};
// "nop", and "sub x9, sp, #n, lsl #12; str xzr, [x9]", by which a method checks that it has stack.
static const struct pattern entry[] = {{0xD503201F, ~0u}, {0xD14003E9, 0xFFC003FF}, {0xF900013F, ~0u}};
// "ldr x8, [x28, #n]", and then "cmp sp, x8; b.hi", or before Java 16 "ldr wzr, [x8]".
static const struct pattern poll[] = {{0xF9400388, 0xFFC003FF}, {0xEB2863FF, ~0u}, {0x54000008, 0xFF00001F}, {0xB940011F, ~0u}};

static bool is(uint32_t instruction, struct pattern pattern) { return (instruction & pattern.mask) == pattern.bits; }
static uintptr_t addend_of(uint32_t instruction) { return instruction >> 10 & 0xFFF; }

// The first of at most `most` instructions that is none of these.
static const uint32_t *past(const uint32_t *code, size_t most, const struct pattern *patterns, size_t count) {
  for (size_t skipped = 0; skipped < most; skipped++) {
    bool is_known = false;
    for (size_t index = 0; index < count; index++) is_known |= is(code[skipped], patterns[index]);
    if (!is_known) return code + skipped;
  }
  return code + most;
}

struct position position_of(const mcontext_t *context) {
  return (struct position){context->pc, context->sp, {context->regs, SAVED_REGISTERS * sizeof *context->regs}};
}

bool links_frame(const void *start, size_t size) {
  const uint32_t *code = start;
  return size > 2 * INSTRUCTION_BYTES && is(code[0], push_record) && is(code[1], link_record);
}

// One instruction less is the call, and so has the call's line.
static bool return_to(mcontext_t *context, uintptr_t address, uintptr_t stack) {
  if (!is_generated(address)) return false;
  context->pc = address - INSTRUCTION_BYTES;
  context->sp = stack;
  return true;
}

static bool return_through(mcontext_t *context, uintptr_t record) {
  uintptr_t saved[2];
  if (copy_safely(saved, record, sizeof saved) != sizeof saved || !return_to(context, saved[1], record + RECORD_BYTES)) return false;
  context->regs[FRAME_POINTER] = saved[0];
  return true;
}

// For the instructions with which HotSpot's compilers start and end a method.
static bool step_out_of_method(mcontext_t *context) {
  uint32_t around[1 + LONGEST_ENTRY + 2];
  if (copy_safely(around, context->pc - INSTRUCTION_BYTES, sizeof around) != sizeof around) return false;
  const uint32_t *code = around + 1;
  const uint32_t *start = past(code, LONGEST_ENTRY, entry, COUNT(entry));
  bool is_starting = (is(start[0], grow) && is(start[1], store_record)) || (start != code && is(start[0], push_record));
  if (is_starting || is(*past(code, LONGEST_POLL, poll, COUNT(poll)), ret)) return return_to(context, context->regs[LINK], context->sp);
  if (is(code[-1], grow) && is(code[0], store_record)) return return_to(context, context->regs[LINK], context->sp + addend_of(code[-1]));
  if (is(code[-1], load_record) && is(code[0], shrink)) return return_to(context, context->regs[LINK], context->sp + addend_of(code[0]));
  return is(code[0], pop_record) && is(*past(code + 1, LONGEST_POLL, poll, COUNT(poll)), ret) && return_through(context, context->sp);
}

static bool step_out_of_stub(mcontext_t *context, const struct stub *stub) {
  uintptr_t frame = context->regs[FRAME_POINTER];
  if (!stub->has_frame || context->pc == stub->start || is(*(const uint32_t *)context->pc, ret))
    return return_to(context, context->regs[LINK], context->sp);
  if (context->pc == stub->start + INSTRUCTION_BYTES) return return_through(context, context->sp);
  return frame - context->sp < LARGEST_STUB_FRAME && return_through(context, frame);
}

// The interpreter links a frame only when it has filled most of it.
bool step_out(mcontext_t *context) {
  if (is_interpreter(context->pc)) return false;
  const struct stub *stub = stub_at(context->pc);
  return stub ? step_out_of_stub(context, stub) : step_out_of_method(context);
}
#endif
