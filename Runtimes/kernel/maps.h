// How the kernel's programs declare and read their maps.
#ifndef SHARK_KERNEL_MAPS_H
#define SHARK_KERNEL_MAPS_H

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The kernel lets a program read memory only under a licence that is compatible with its own.
char licence[] SEC("license") = "Dual MIT/GPL";

// The kernel knows these by their sizes alone.
#define MAP(name, kind, key, value, count) \
  struct { \
    __uint(type, kind); \
    __uint(key_size, sizeof(key)); \
    __uint(value_size, sizeof(value)); \
    __uint(max_entries, count); \
  } name SEC(".maps")

// One object serves both architectures: libbpf settles this as it loads, and the verifier drops the other branch.
struct pt_regs___arm64 {
  __u64 regs[31];
  __u64 pc;
  __u64 orig_x0;
  int syscallno;
} __attribute__((preserve_access_index));
#define IS_ARM64 bpf_core_field_exists(((struct pt_regs___arm64 *)0)->pc)

static __always_inline void *element(void *map, __u32 index) { return bpf_map_lookup_elem(map, &index); }

#endif
