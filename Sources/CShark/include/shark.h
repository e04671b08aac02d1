// Lets a program tell Shark which stretches to record. It is one header, for C, C++ and Swift, with nothing to link.
//
// Each call maps and unmaps an empty memory file whose name is the message. The kernel reports that to a recorder with
// an exact time stamp, whether Shark launched the program or attached to it. With no recorder nothing comes of it.
// A call takes a few microseconds, is safe in any thread and in a signal handler, and leaves errno alone.
#ifndef SHARK_H
#define SHARK_H

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__)

static __inline__ long shark_system_call_(long number, long first, long second, long third, long flags, long file) {
  long result;
  __asm__ __volatile__("movq %5, %%r10; movq %6, %%r8; xorl %%r9d, %%r9d; syscall"
                       : "=a"(result)
                       : "0"(number), "D"(first), "S"(second), "d"(third), "r"(flags), "r"(file)
                       : "rcx", "r8", "r9", "r10", "r11", "cc", "memory");
  return result;
}

static __inline__ void shark_send_(const char *message, const char *label) {
  enum { memfd_create_ = 319, mmap_ = 9, munmap_ = 11, close_ = 3, close_on_exec_ = 1, executable_ = 5, private_ = 2 };
  char name[224];
  unsigned length = 0;
  long file, address;
  while (*message) name[length++] = *message++;
  while (label && *label && length < sizeof name - 1) name[length++] = *label++;
  name[length] = 0;
  file = shark_system_call_(memfd_create_, (long)name, close_on_exec_, 0, 0, 0);
  if (file < 0) return;
  address = shark_system_call_(mmap_, 0, 4096, executable_, private_, file);
  if (address > 0) shark_system_call_(munmap_, address, 4096, 0, 0, 0);
  shark_system_call_(close_, file, 0, 0, 0, 0);
}

// Says that this thread's loop is alive, for `--on-stall`. Most calls only read the CPU's clock: one message in about
// 2 ms is enough.
static __inline__ void shark_heartbeat(void) {
  static __thread unsigned long last;
  unsigned long now = __builtin_ia32_rdtsc();
  if (now - last < 1ul << 22) return;
  last = now;
  shark_send_("shark:heartbeat:", "");
}

#else

static __inline__ void shark_send_(const char *message, const char *label) { (void)message, (void)label; }
static __inline__ void shark_heartbeat(void) {}

#endif

// Starts a region. With `--batch`, its session is named after the label, which may be NULL.
static __inline__ void shark_start(const char *label) { shark_send_("shark:start:", label); }

static __inline__ void shark_stop(void) { shark_send_("shark:stop:", ""); }

// Saves the window, or what has been recorded so far, and goes on recording.
static __inline__ void shark_snapshot(const char *label) { shark_send_("shark:snapshot:", label); }

#endif
