// What every file of the heap agent uses. LAYERS gives the order of those files, and the rules that they all keep.
#ifndef SHARK_HEAP_BASE_H
#define SHARK_HEAP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/protocol.h"

#define EXPORTED __attribute__((visibility("default")))
#define NOINLINE __attribute__((noinline))
#define UNUSED __attribute__((unused))

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
// These two give the old value.
#define ADD(place, amount) __atomic_fetch_add(&(place), amount, __ATOMIC_ACQ_REL)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_ACQ_REL)
// Stores `value` if `place` holds `expected`, and otherwise puts what it holds in `expected`.
#define REPLACE(place, expected, value) \
  __atomic_compare_exchange_n(&(place), &(expected), value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

// The smallest page of any machine.
enum { PAGE_BITS = 12, PAGE_BYTES = 1 << PAGE_BITS };

#endif
