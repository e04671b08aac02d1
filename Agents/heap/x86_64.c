#ifdef __x86_64__
#define _GNU_SOURCE
#include "x86_64.h"

// DWARF's register numbers. libunwind adds two columns, for the register and the offset of the caller's stack pointer.
enum { RBP = 6, RSP = 7, R14 = 14, RIP = 16, TOP = 17, TOP_OFFSET = 18, COLUMNS = 19 };

// libunwind does not publish this layout, so the unwinder tries it on a known function before it trusts it.
struct row {
  uint64_t return_column;
  char ways[COLUMNS];
  uint64_t values[COLUMNS];
};

enum { DW_OP_DEREF = 0x06, DW_OP_BREG_RBP = 0x70 + RBP };
// A signed LEB128 number of one byte that is negative and a multiple of 8, and what to take it from for its magnitude.
enum { NEGATIVE_WORDS_MASK = 0xC7, NEGATIVE_WORDS = 0x40, LEB128_MODULUS = 0x80 };

static const struct rule intricate = {.kind = INTRICATE};

static unsigned place_of_context(const struct row *row) {
  if (row->ways[R14] == SAME) return CONTEXT_UNCHANGED;
  uint64_t words = -row->values[R14] / WORD;
  return row->ways[R14] == AT_OFFSET && words > CONTEXT_UNKNOWN && words < 1 << RULE_CONTEXT_BITS ? words : CONTEXT_UNKNOWN;
}

static struct rule rule_from_register(const struct row *row) {
  uint64_t top = row->values[TOP_OFFSET];
  uint64_t saved = row->ways[RBP] == AT_OFFSET ? -row->values[RBP] : 0;
  if (!saved && row->ways[RBP] != SAME) return intricate;
  if (row->values[TOP] == RBP && top == sizeof(struct frame) && saved == sizeof(struct frame)) {
    return (struct rule){.kind = FROM_BASE, .context = place_of_context(row)};
  }
  bool fits = (top | saved) % WORD == 0 && top / WORD < 1 << RULE_WORDS_BITS && saved / WORD < 1 << RULE_SAVED_BITS;
  if (row->values[TOP] != RSP || !fits) return intricate;
  return (struct rule){.kind = FROM_STACK, .words = top / WORD, .saved = saved / WORD, .context = place_of_context(row)};
}

// Knows only what gcc writes for a realigned stack. Each expression starts with its length.
static struct rule rule_from_expressions(const uint8_t *top, const uint8_t *base) {
  bool is_top_below_base = top[0] == 3 && top[1] == DW_OP_BREG_RBP && (top[2] & NEGATIVE_WORDS_MASK) == NEGATIVE_WORDS &&
                           top[3] == DW_OP_DEREF;
  bool is_base_at_base = base[0] == 2 && base[1] == DW_OP_BREG_RBP && base[2] == 0;
  if (!is_top_below_base || !is_base_at_base) return intricate;
  return (struct rule){.kind = REALIGNED, .words = (unsigned)(LEB128_MODULUS - top[2]) / WORD};
}

struct rule rule_of(const struct description *description) {
  const struct row *row = description->row;
  if (!row) return (struct rule){.kind = UNDESCRIBED};
  if (description->row_size != sizeof *row || row->return_column != RIP) return intricate;
  if (row->ways[RIP] == UNDEFINED) return (struct rule){.kind = OUTERMOST};
  if (row->ways[RIP] != AT_OFFSET || row->values[RIP] != (uint64_t)-WORD) return intricate;
  if (row->ways[TOP] == IN_REGISTER) return rule_from_register(row);
  if (row->ways[TOP] != BY_EXPRESSION || row->ways[RBP] != BY_EXPRESSION) return intricate;
  return rule_from_expressions((const uint8_t *)row->values[TOP], (const uint8_t *)row->values[RBP]);
}

// The call is through the task's field at 0x38. An async function pops a word, which the caller then takes back.
bool follows_async_call(uintptr_t return_address) {
  static const uint8_t code[] = {0x38, 0x48, 0x83, 0xEC, 0x08};
  uintptr_t start = return_address - 1;
  return is_readable(start) && is_readable(start + sizeof code - 1) && __builtin_memcmp((void *)start, code, sizeof code) == 0;
}

void set_instruction_pointer(ucontext_t *context, uintptr_t address) {
  context->uc_mcontext.gregs[REG_RIP] = (greg_t)address;
}

// Its frame pointer lets an unwinder find the way back.
__attribute__((naked, used)) void call_on_stack(UNUSED void *context, UNUSED void (*job)(void *), UNUSED void *top) {
  __asm__("push %rbp\n"
          ".cfi_def_cfa_offset 16\n"
          ".cfi_offset %rbp, -16\n"
          "mov %rsp, %rbp\n"
          ".cfi_def_cfa_register %rbp\n"
          "mov %rdx, %rsp\n"
          "call *%rsi\n"
          "leave\n"
          ".cfi_def_cfa %rsp, 8\n"
          "ret");
}
#endif
