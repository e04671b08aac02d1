// Lets a program tell Shark which stretches to record, and mark its own events with signposts. It is one header, for
// C, C++ and Swift, with nothing to link. Every call is safe in any thread and in a signal handler, leaves errno alone,
// and does nothing without a recorder.
//
// A message maps and unmaps an empty memory file whose name is the message, in a few microseconds. The kernel reports
// that to a recorder with an exact time stamp, whether Shark launched the program or attached to it. The ptrace sampler
// gets no such reports, so the message also goes to its socket, if there is one. Signposts go into a ring in shared
// memory, which the first one creates and a recorder finds among the process's descriptors.
#ifndef SHARK_H
#define SHARK_H

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)

#ifdef __x86_64__

// The numbers of system calls.
enum {
  shark_write_ = 1, shark_close_ = 3, shark_getpid_ = 39, shark_socket_ = 41, shark_connect_ = 42,
  shark_setsockopt_ = 54, shark_gettid_ = 186, shark_clock_gettime_ = 228, shark_prctl_ = 157,
  shark_memfd_create_ = 319, shark_mmap_ = 9, shark_munmap_ = 11, shark_madvise_ = 28, shark_fcntl_ = 72,
  shark_ftruncate_ = 77, shark_nanosleep_ = 35
};

static __inline__ long shark_system_call_(long number, long first, long second, long third, long flags, long file) {
  long result;
  register long r10 __asm__("r10") = flags;
  register long r8 __asm__("r8") = file;
  register long r9 __asm__("r9") = 0;
  __asm__ __volatile__("syscall"
                       : "=a"(result)
                       : "0"(number), "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                       : "rcx", "r11", "cc", "memory");
  return result;
}

// A request to valgrind: four rotations that come full circle, and an exchange of a register with itself. A real CPU
// changes nothing, and so answers 0.
static __inline__ long shark_ask_valgrind_(long request, const char *argument) {
  volatile long words[6] = {0, 0, 0, 0, 0, 0};
  long answer = 0;
  words[0] = request;
  words[1] = (long)argument;
  __asm__ __volatile__(".byte 0x48, 0xc1, 0xc7, 3, 0x48, 0xc1, 0xc7, 13, 0x48, 0xc1, 0xc7, 61, 0x48, 0xc1, 0xc7, 51\n\t"
                       ".byte 0x48, 0x87, 0xdb"
                       : "+d"(answer)
                       : "a"(words)
                       : "cc", "memory");
  return answer;
}

// Only by the offset table does an executable that is not position-independent find a weak symbol.
#define SHARK_FIND_WEAK_(name, address) \
  __asm__ __volatile__(".weak " name "\n\t{movq " name "@GOTPCREL(%%rip), %0|mov %0, qword ptr [rip + " name "@GOTPCREL]}" \
                       : "=r"(address))

// It rises by one in about 2 ms.
static __inline__ unsigned long shark_beat_(void) { return __builtin_ia32_rdtsc() >> 22; }

#else

enum {
  shark_write_ = 64, shark_close_ = 57, shark_getpid_ = 172, shark_socket_ = 198, shark_connect_ = 203,
  shark_setsockopt_ = 208, shark_gettid_ = 178, shark_clock_gettime_ = 113, shark_prctl_ = 167,
  shark_memfd_create_ = 279, shark_mmap_ = 222, shark_munmap_ = 215, shark_madvise_ = 233, shark_fcntl_ = 25,
  shark_ftruncate_ = 46, shark_nanosleep_ = 101
};

static __inline__ long shark_system_call_(long number, long first, long second, long third, long flags, long file) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = first;
  register long x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  register long x3 __asm__("x3") = flags;
  register long x4 __asm__("x4") = file;
  register long x5 __asm__("x5") = 0;
  __asm__ __volatile__("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "cc", "memory");
  return x0;
}

static __inline__ long shark_ask_valgrind_(long request, const char *argument) {
  volatile long words[6] = {0, 0, 0, 0, 0, 0};
  register long answer __asm__("x3") = 0;
  register volatile long *place __asm__("x4") = words;
  words[0] = request;
  words[1] = (long)argument;
  __asm__ __volatile__("ror x12, x12, 3\n\tror x12, x12, 13\n\tror x12, x12, 51\n\tror x12, x12, 61\n\torr x10, x10, x10"
                       : "+r"(answer)
                       : "r"(place)
                       : "cc", "memory");
  return answer;
}

#define SHARK_FIND_WEAK_(name, address) \
  __asm__ __volatile__(".weak " name "\n\tadrp %0, :got:" name "\n\tldr %0, [%0, :got_lo12:" name "]" : "=r"(address))

static __inline__ unsigned long shark_beat_(void) {
  unsigned long ticks, frequency;
  __asm__ __volatile__("mrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(frequency));
  return ticks / (frequency / 500 + 1);
}

#endif

// Shark marks what it launches by the last three digits of the timer slack: 7 for a recorder with perf events or an
// agent, 8 for an instruction count, and the number of its socket for the ptrace sampler.
static __inline__ long shark_marker_(void) {
  enum { get_timer_slack_ = 30 };
  return shark_system_call_(shark_prctl_, get_timer_slack_, 0, 0, 0, 0) % 1000;
}

static __inline__ int shark_is_socket_number_(long marker) { return marker > 600 && marker < 900; }

// Sends a message to the ptrace sampler, with its time and its thread. One that has attached listens at 1000 plus the
// process's ID. Only a heartbeat may be dropped; any other message waits for room, for up to a second.
static __inline__ void shark_post_(const char *name) {
  enum { monotonic_ = 1, local_ = 1, datagram_ = 0x80002, no_wait_ = 0x800, send_timeout_ = 21 };
  static const char prefix[] = "\1\0\0shark-messages-";
  char address[sizeof prefix + 8];
  long message[2 + 224 / sizeof(long)], timeout[2] = {1, 0}, number = shark_marker_(), file, length, shift = 28;
  // Nothing defines this symbol. A program that refers to it tells the sampler that its messages will come.
  SHARK_FIND_WEAK_("shark_posts_messages_", file);
  if (number == 7) return;
  if (!shark_is_socket_number_(number)) number = 1000 + shark_system_call_(shark_getpid_, 0, 0, 0, 0, 0);
  for (length = 0; length < (long)sizeof prefix - 1; length++) address[length] = prefix[length];
  while (!(number >> shift)) shift -= 4;
  for (; shift >= 0; shift -= 4) address[length++] = "0123456789abcdef"[number >> shift & 15];
  file = shark_system_call_(shark_socket_, local_, datagram_ | (name[sizeof "shark:" - 1] == 'h' ? no_wait_ : 0), 0, 0, 0);
  if (file < 0) return;
  if (shark_system_call_(shark_connect_, file, (long)address, length, 0, 0) == 0) {
    shark_system_call_(shark_setsockopt_, file, 1 /* SOL_SOCKET */, send_timeout_, (long)timeout, sizeof timeout);
    message[0] = message[1] = 0;
    shark_system_call_(shark_clock_gettime_, monotonic_, (long)message, 0, 0, 0);
    message[0] = message[0] * 1000000000 + message[1];
    message[1] = shark_system_call_(shark_gettid_, 0, 0, 0, 0, 0);
    for (length = 0; name[length]; length++) ((char *)(message + 2))[length] = name[length];
    while (shark_system_call_(shark_write_, file, (long)message, 16 + length, 0, 0) == -4 /* EINTR */) continue;
  }
  shark_system_call_(shark_close_, file, 0, 0, 0, 0);
}

// An instruction count runs under callgrind. There a start or a stop has the counts so far written out under its name,
// and no other message means anything.
static __inline__ int shark_tell_counter_(const char *name) {
  enum { running_on_valgrind_ = 0x1001, dump_counts_ = 0x43540003 };
  const char *verb = name + sizeof "shark:" - 1;
  if (!shark_ask_valgrind_(running_on_valgrind_, 0)) return 0;
  if (shark_marker_() != 8) return 0;
  if (verb[0] == 's' && verb[1] == 't') shark_ask_valgrind_(dump_counts_, name);
  return 1;
}

static __inline__ void shark_send_(const char *message, const char *label) {
  enum { close_on_exec_ = 1, executable_ = 5, private_ = 2 };
  char name[224];
  unsigned length = 0;
  long file, address;
  void (*agent)(const char *);
  while (*message) name[length++] = *message++;
  while (label && *label && length < sizeof name - 1) name[length++] = *label++;
  name[length] = 0;
  if (shark_tell_counter_(name)) return;
  // A malloc trace has no perf events, and listens through its agent.
  SHARK_FIND_WEAK_("shark_agent_message_", agent);
  if (agent) agent(name);
  shark_post_(name);
  file = shark_system_call_(shark_memfd_create_, (long)name, close_on_exec_, 0, 0, 0);
  if (file < 0) return;
  address = shark_system_call_(shark_mmap_, 0, 4096, executable_, private_, file);
  if (address > 0) shark_system_call_(shark_munmap_, address, 4096, 0, 0, 0);
  shark_system_call_(shark_close_, file, 0, 0, 0, 0);
}

// Says that this thread's loop is alive, for `--on-stall`. Most calls only read the CPU's clock: one message in about
// 2 ms is enough.
static __inline__ void shark_heartbeat(void) {
  static __thread unsigned long last;
  unsigned long now = shark_beat_();
  if (now == last) return;
  last = now;
  shark_send_("shark:heartbeat:", "");
}

struct shark_slot_ {
  unsigned long sequence, time, thread, id;
  long values[4];
  unsigned char kind, count;
  char name[62];
};

enum { shark_slot_count_ = 1 << 16 };

struct shark_ring_ {
  long pid, readers, generation, missed, expects_reader, unused[3];
  unsigned long head, padding[7];
  struct shark_slot_ slots[shark_slot_count_];
};

// One for each executable or library. It points to a page that holds the ring's address, and that a fork wipes.
__attribute__((weak, visibility("hidden"))) extern long shark_page_;
__attribute__((weak, visibility("hidden"))) long shark_page_ = 0;
extern int shark_clock_(int clock, long *time) __asm__("clock_gettime");

// Returns the ring's address, or -1 where there can be none.
static __inline__ long shark_create_ring_(void) {
  enum { sealable_ = 3, add_seals_ = 1033, no_shrinking_ = 2 };
  enum { writable_ = 3, shared_ = 1, anonymous_ = 0x22, dont_fork_ = 10, wipe_on_fork_ = 18 };
  long size = sizeof(struct shark_ring_), none = 0, ring = -1, file, page;
  if (!__atomic_load_n(&shark_page_, __ATOMIC_ACQUIRE)) {
    page = shark_system_call_(shark_mmap_, 0, 4096, writable_, anonymous_, -1);
    if (page > 0) shark_system_call_(shark_madvise_, page, 4096, wipe_on_fork_, 0, 0);
    if (!__atomic_compare_exchange_n(&shark_page_, &none, page, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) && page > 0)
      shark_system_call_(shark_munmap_, page, 4096, 0, 0, 0);
  }
  if ((page = __atomic_load_n(&shark_page_, __ATOMIC_ACQUIRE)) < 0) return -1;
  file = shark_system_call_(shark_memfd_create_, (long)"shark-signposts-1", sealable_, 0, 0, 0);
  if (file >= 0 && shark_system_call_(shark_ftruncate_, file, size, 0, 0, 0) == 0) {
    shark_system_call_(shark_fcntl_, file, add_seals_, no_shrinking_, 0, 0);
    ring = shark_system_call_(shark_mmap_, 0, size, writable_, shared_, file);
  }
  if (ring > 0) {
    shark_system_call_(shark_madvise_, ring, size, dont_fork_, 0, 0);
    ((struct shark_ring_ *)ring)->pid = shark_system_call_(shark_getpid_, 0, 0, 0, 0, 0);
    ((struct shark_ring_ *)ring)->expects_reader = shark_marker_() == 7 || shark_is_socket_number_(shark_marker_());
  }
  none = 0;
  if (__atomic_compare_exchange_n((long *)page, &none, ring, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) && ring > 0) {
    shark_send_("shark:signposts:", "");
    return ring;
  }
  if (ring > 0) shark_system_call_(shark_munmap_, ring, size, 0, 0, 0);
  if (file >= 0) shark_system_call_(shark_close_, file, 0, 0, 0, 0);
  return none ? none : -1;
}

// Returns the ring, if a recorder reads it.
static __inline__ struct shark_ring_ *shark_read_ring_(void) {
  long page = __atomic_load_n(&shark_page_, __ATOMIC_ACQUIRE), pause[2] = {0, 200000}, tries = 0;
  long address = page > 0 ? __atomic_load_n((long *)page, __ATOMIC_ACQUIRE) : page;
  struct shark_ring_ *ring;
  if (!address) address = shark_create_ring_();
  if (address < 0) return 0;
  ring = (struct shark_ring_ *)address;
  // A recorder that launched the program gets a moment to open the ring, so that it misses nothing.
  while (__atomic_load_n(&ring->expects_reader, __ATOMIC_ACQUIRE)) {
    if (__atomic_load_n(&ring->readers, __ATOMIC_ACQUIRE) || ++tries > 2000)
      __atomic_store_n(&ring->expects_reader, 0, __ATOMIC_RELEASE);
    else
      shark_system_call_(shark_nanosleep_, (long)pause, 0, 0, 0, 0);
  }
  if (__atomic_load_n(&ring->readers, __ATOMIC_ACQUIRE)) return ring;
  // The count is for a recorder that is just about to open the ring. Past that, threads need not share the line.
  if (__atomic_load_n(&ring->missed, __ATOMIC_RELAXED) < 1 << 20) __atomic_fetch_add(&ring->missed, 1, __ATOMIC_RELAXED);
  return 0;
}

static __inline__ void shark_signpost_(int kind, const char *name, unsigned long id, int count, const long *values) {
  // Its address stands for the thread. The message that gives it to each new recorder comes with the thread's ID.
  static __thread long generation;
  struct shark_ring_ *ring = shark_read_ring_();
  struct shark_slot_ *slot;
  unsigned long sequence, key = (unsigned long)&generation;
  long now[2], current;
  int index;
  if (!ring) return;
  if (generation != (current = __atomic_load_n(&ring->generation, __ATOMIC_ACQUIRE))) {
    char digits[17] = {0};
    for (index = 0; index < 16; index++) digits[index] = "0123456789abcdef"[key >> (60 - 4 * index) & 15];
    shark_send_("shark:thread:", digits);
    generation = current;
  }
  sequence = __atomic_fetch_add(&ring->head, 1, __ATOMIC_ACQ_REL);
  slot = &ring->slots[sequence % shark_slot_count_];
  __atomic_store_n(&slot->sequence, 0, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  shark_clock_(1 /* CLOCK_MONOTONIC */, now);
  slot->time = (unsigned long)(now[0] * 1000000000 + now[1]);
  slot->thread = key;
  slot->id = id;
  slot->kind = (unsigned char)kind;
  slot->count = (unsigned char)count;
  for (index = 0; index < count; index++) slot->values[index] = values[index];
  for (index = 0; name && name[index] && index < (int)sizeof slot->name - 1; index++) slot->name[index] = name[index];
  slot->name[index] = 0;
  __atomic_store_n(&slot->sequence, sequence + 1, __ATOMIC_RELEASE);
}

#else

static __inline__ void shark_send_(const char *message, const char *label) { (void)message, (void)label; }
static __inline__ void shark_heartbeat(void) {}
static __inline__ void shark_signpost_(int kind, const char *name, unsigned long id, int count, const long *values) {
  (void)kind, (void)name, (void)id, (void)count, (void)values;
}

#endif

// Starts a region. With `--batch`, its session is named after the label, which may be NULL.
static __inline__ void shark_start(const char *label) { shark_send_("shark:start:", label); }

static __inline__ void shark_stop(void) { shark_send_("shark:stop:", ""); }

// Saves the window, or what has been recorded so far, and goes on recording.
static __inline__ void shark_snapshot(const char *label) { shark_send_("shark:snapshot:", label); }

// Marks a moment. A signpost's name is copied, up to 61 bytes.
static __inline__ void shark_point(const char *name) { shark_signpost_(1, name, 0, 0, 0); }
// Marks an interval. With the ID 0 it ends on the same thread, and may nest. With any other, it ends at the
// `shark_end` with the same name and ID, on any thread of the process.
static __inline__ void shark_begin(const char *name, unsigned long id) { shark_signpost_(2, name, id, 0, 0); }
static __inline__ void shark_end(const char *name, unsigned long id) { shark_signpost_(3, name, id, 0, 0); }

// The same, with four values. Those at an interval's end replace those at its beginning.
static __inline__ void shark_point4(const char *name, long a, long b, long c, long d) {
  const long values[4] = {a, b, c, d};
  shark_signpost_(1, name, 0, 4, values);
}
static __inline__ void shark_begin4(const char *name, unsigned long id, long a, long b, long c, long d) {
  const long values[4] = {a, b, c, d};
  shark_signpost_(2, name, id, 4, values);
}
static __inline__ void shark_end4(const char *name, unsigned long id, long a, long b, long c, long d) {
  const long values[4] = {a, b, c, d};
  shark_signpost_(3, name, id, 4, values);
}

#endif
