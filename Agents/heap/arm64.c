#ifdef __aarch64__
#define _GNU_SOURCE
#include "arm64.h"

#include <signal.h>

// DWARF's register numbers. libunwind adds two columns, for the register and the offset of the caller's stack pointer.
enum { X22 = 22, X29 = 29, X30 = 30, SP = 31, TOP = 97, TOP_OFFSET = 98, COLUMNS = 99 };

// libunwind does not publish this layout, so the unwinder tries it on a known function before it trusts it.
struct row {
  uint64_t return_column;
  char ways[COLUMNS];
  uint64_t values[COLUMNS];
};

// In instructions. A prologue may follow code that returns early, and other instructions may be scheduled into it.
enum { LATEST_PROLOGUE = 512, LONGEST_PROLOGUE = 32, LONGEST_RESUMING_CALL = 8 };

static const struct rule intricate = {.kind = INTRICATE};

// Zero where it cannot be read.
static uint32_t instruction_at(uintptr_t address) { return is_readable(address) ? *(const uint32_t *)address : 0; }

// "mov x8, #139; svc #0", which is rt_sigreturn.
static bool ends_handler(uintptr_t address) {
  return instruction_at(address) == 0xD2801168 && instruction_at(address + INSTRUCTION_ALIGNMENT) == 0xD4000001;
}

// For "stp x29, x30, [sp, #n]", the "add x29, sp, #n" that makes those two a record. Zero for any other instruction.
static uint32_t instruction_that_links(uint32_t store) {
  enum { OFFSET_SHIFT = 15, OFFSET_MASK = 0x7F, ADDEND_SHIFT = 10 };
  const uint32_t with_offset = 0xA9007BFD, with_push = 0xA9807BFD, move = 0x910003FD;
  uint32_t bare = store & ~((uint32_t)OFFSET_MASK << OFFSET_SHIFT);
  if (bare == with_push) return move;
  return bare == with_offset ? move | (store >> OFFSET_SHIFT & OFFSET_MASK) * WORD << ADDEND_SHIFT : 0;
}

// gcc's rows go by the stack pointer even where it keeps a frame pointer, and it may also use x29 for anything else.
static bool has_made_record(const struct description *description) {
  uint32_t awaited = 0;
  unsigned left = LATEST_PROLOGUE;
  // The instruction before the address is the call, or the one that a signal has put off.
  uintptr_t end = description->return_address - INSTRUCTION_ALIGNMENT;
  for (uintptr_t address = description->function; address && address < end && left--; address += INSTRUCTION_ALIGNMENT) {
    uint32_t instruction = instruction_at(address);
    if (awaited && instruction == awaited) return true;
    if (!instruction_that_links(instruction)) continue;
    awaited = instruction_that_links(instruction);
    left = LONGEST_PROLOGUE;
  }
  return false;
}

static bool fits(int64_t number, unsigned bits) { return number > -(1 << (bits - 1)) && number < 1 << (bits - 1); }

// From where one register is kept to where another is. Zero where that other is unchanged.
static int words_between(const struct row *row, int from, int to) {
  if (row->ways[to] == SAME) return 0;
  int64_t words = (int64_t)(row->values[to] - row->values[from]) / WORD;
  return row->ways[to] == AT_OFFSET && fits(words, RULE_OTHER_BITS) ? (int)words : OTHER_UNKNOWN;
}

static struct rule rule_from_record(const struct row *row) {
  uint64_t size = -row->values[X29];
  bool is_known = size % STACK_ALIGNMENT == 0 && size / STACK_ALIGNMENT < 1 << RULE_SIZE_BITS;
  return (struct rule){.kind = FROM_BASE, .size = is_known ? size / STACK_ALIGNMENT : 0, .other = words_between(row, X29, X22)};
}

static struct rule rule_from_stack(const struct row *row) {
  uint64_t size = row->values[TOP_OFFSET];
  if (size % STACK_ALIGNMENT || size / STACK_ALIGNMENT >= 1 << RULE_SIZE_BITS) return intricate;
  struct rule rule = {.kind = FROM_STACK, .size = size / STACK_ALIGNMENT};
  if (row->ways[X30] == SAME) return row->ways[X29] == SAME ? rule : intricate;
  // clang saves registers at the top of a frame, and gcc near its bottom.
  int64_t link = (int64_t)row->values[X30] / WORD;
  if (!fits(link, RULE_LINK_BITS)) link += (int64_t)size / WORD + 1;
  rule.link = (int32_t)link;
  rule.other = words_between(row, X30, X29);
  return row->ways[X30] == AT_OFFSET && link && fits(link, RULE_LINK_BITS) && rule.other != OTHER_UNKNOWN ? rule : intricate;
}

struct rule rule_of(const struct description *description) {
  const struct row *row = description->row;
  if (ends_handler(description->return_address)) return (struct rule){.kind = SIGNAL};
  if (!description->function) return (struct rule){.kind = UNDESCRIBED};
  // Before 1.7, libunwind cannot read the rows of a function that signs its return address.
  if (!row) return has_made_record(description) ? (struct rule){.kind = FROM_BASE, .other = OTHER_UNKNOWN} : intricate;
  if (description->row_size != sizeof *row || row->return_column != X30) return intricate;
  if (row->ways[X30] == UNDEFINED) return (struct rule){.kind = OUTERMOST};
  bool has_pair = row->ways[X29] == AT_OFFSET && words_between(row, X29, X30) == 1;
  bool is_by_base = row->values[TOP] == X29 && row->values[TOP_OFFSET] == -row->values[X29];
  if (has_pair && ((row->ways[TOP] == IN_REGISTER && is_by_base) || has_made_record(description))) return rule_from_record(row);
  return row->ways[TOP] == IN_REGISTER && row->values[TOP] == SP ? rule_from_stack(row) : intricate;
}

// The frame starts at the handler's stack pointer. Its record, for which the kernel sets x29, is at its end.
bool step_out_of_signal(struct position *position) {
  struct signal_frame {
    siginfo_t information;
    ucontext_t context;
  } *frame = (struct signal_frame *)position->stack;
  if (position->is_vague) frame = (struct signal_frame *)position->base - 1;
  const mcontext_t *saved = &frame->context.uc_mcontext;
  if (!is_readable((uintptr_t)saved) || !is_readable((uintptr_t)&saved->pc)) return false;
  if (saved->regs[X29] != word_or_zero(position->base) || saved->regs[X30] != word_or_zero(position->base + WORD)) return false;
  // An address counts as one after a call.
  *position = (struct position){
      .address = saved->pc + INSTRUCTION_ALIGNMENT, .stack = saved->sp, .base = saved->regs[X29], .link = saved->regs[X30]};
  return true;
}

// "ldp x8, x22, [task, #0x38]" loads the code and the context to resume on, a few instructions before a "blr".
bool follows_async_call(uintptr_t return_address) {
  const uint32_t call = 0xD63F0000, call_mask = 0xFFFFFC1F, load = 0xA943D800, load_mask = 0xFFFFFC00;
  if ((instruction_at(return_address - INSTRUCTION_ALIGNMENT) & call_mask) != call) return false;
  for (uintptr_t back = 2; back <= LONGEST_RESUMING_CALL; back++) {
    if ((instruction_at(return_address - back * INSTRUCTION_ALIGNMENT) & load_mask) == load) return true;
  }
  return false;
}

void set_instruction_pointer(ucontext_t *context, uintptr_t address) { context->uc_mcontext.pc = address; }

// Its frame pointer lets an unwinder find the way back.
__asm__(".hidden call_on_stack");
ASSEMBLY_FUNCTION(call_on_stack, "stp x29, x30, [sp, #-16]!\n"
                                 ".cfi_def_cfa_offset 16\n"
                                 ".cfi_offset x29, -16\n"
                                 ".cfi_offset x30, -8\n"
                                 "mov x29, sp\n"
                                 ".cfi_def_cfa_register x29\n"
                                 "mov sp, x2\n"
                                 "blr x1\n"
                                 "mov sp, x29\n"
                                 "ldp x29, x30, [sp], #16\n"
                                 ".cfi_def_cfa sp, 0\n"
                                 ".cfi_restore x29\n"
                                 ".cfi_restore x30\n"
                                 "ret")
#endif
