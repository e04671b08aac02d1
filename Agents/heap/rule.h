// How to get from a frame to its caller's, in 32 bits.
#ifndef SHARK_HEAP_RULE_H
#define SHARK_HEAP_RULE_H

#include "base.h"

enum rule_kind {
  UNKNOWN,
  // The caller's stack pointer is `words` above this one. Its frame pointer is kept `saved` words below that, or else
  // is unchanged.
  FROM_STACK,
  // The function keeps a frame pointer.
  FROM_BASE,
  // It keeps one too, and the caller's stack pointer is kept `words` below it.
  REALIGNED,
  // Code with no rules, where the frame pointer is tried.
  UNDESCRIBED,
  // Such as a signal's frame. Only libunwind can follow it.
  INTRICATE,
  OUTERMOST,
};

enum { RULE_WORDS_BITS = 18, RULE_SAVED_BITS = 8, RULE_CONTEXT_BITS = 3 };
// Any other value is how many words below the caller's stack pointer the register is kept.
enum { CONTEXT_UNCHANGED, CONTEXT_UNKNOWN };

struct rule {
  uint32_t kind : 3;
  uint32_t words : RULE_WORDS_BITS;
  uint32_t saved : RULE_SAVED_BITS;
  // Of the register in which Swift passes an async function its context.
  uint32_t context : RULE_CONTEXT_BITS;
};

#endif
