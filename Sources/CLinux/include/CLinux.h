// What Swift cannot import from the C library by itself: variadic calls, macros and _GNU_SOURCE declarations.
#ifndef SHARK_CLINUX_H
#define SHARK_CLINUX_H

#include <linux/perf_event.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/xattr.h>
#include <time.h>

int shark_perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu, unsigned long flags);
int shark_perf_enable(int event);
int shark_perf_disable(int event);
int shark_perf_identifier(int event, uint64_t *identifier);
int shark_perf_set_output(int event, int ring);
int shark_perf_set_filter(int event, const char *filter);
int shark_perf_set_period(int event, uint64_t period);
int shark_perf_set_program(int event, int program);
// These three have a file send a signal to one thread whenever it has news.
int shark_set_signalled_thread(int file, pid_t thread);
int shark_set_file_signal(int file, int number);
int shark_set_signalling(int file, int is_on);

int shark_io_uring_setup(void);
int shark_io_uring_register_files(int ring, const int *files, unsigned count);
int shark_fsopen(const char *type);
int shark_fsconfig_create(int context);
int shark_fsmount(int context);

static inline void shark_prefetch(const void *address) { __builtin_prefetch(address); }
static inline uint64_t shark_load_acquire(const void *address) {
  return __atomic_load_n((const uint64_t *)address, __ATOMIC_ACQUIRE);
}
void shark_store_release(void *address, uint64_t value);
void shark_add_atomically(void *address, int64_t amount);

pid_t shark_fork(void);
void shark_execvpe(const char *program, char *const *arguments, char *const *environment);
pid_t shark_gettid(void);
int shark_pipe(int ends[2]);
int shark_memfd_create(const char *name);
int shark_become_subreaper(void);
int shark_set_parent_death_signal(int number);
int shark_timer_slack(void);
int shark_set_timer_slack(unsigned long slack);
int shark_cannot_shrink(int file);
int shark_name_thread(const char *name);
int shark_get_affinity(void *mask, size_t size);
int shark_set_affinity(pid_t thread, const void *mask, size_t size);
int shark_set_slice(int nice, uint64_t nanoseconds);
// The address of the head of a thread's list of robust locks, or zero.
uint64_t shark_robust_list(pid_t thread);
int shark_signal_own_thread(pid_t thread, int number);
unsigned shark_major(dev_t device);
unsigned shark_minor(dev_t device);
int shark_inode_generation(int file, long *generation);
int shark_open_path(int directory, const char *path);
int shark_open_path_in_root(int root, const char *path);
ssize_t shark_gather_process_memory(pid_t pid, const struct iovec *room, const struct iovec *pieces, size_t count);

const void *shark_find_bytes(const void *bytes, size_t count, const void *wanted, size_t length);
int shark_current_cpu(void);
int shark_create_thread_timer(int signal, timer_t *timer);

long shark_ptrace_seize(pid_t thread);
long shark_ptrace_interrupt(pid_t thread);
long shark_ptrace_detach(pid_t thread, int signal);
long shark_ptrace_get_registers(pid_t thread, int set, struct iovec *room);
long shark_ptrace_set_registers(pid_t thread, int set, struct iovec *room);
long shark_ptrace_get_mask(pid_t thread, uint64_t *mask);
long shark_ptrace_set_mask(pid_t thread, uint64_t mask);
#ifdef __x86_64__
// These give a 32-bit program's registers in the same layout.
long shark_ptrace_get_all(pid_t thread, struct user_regs_struct *registers);
long shark_ptrace_set_all(pid_t thread, const struct user_regs_struct *registers);
#endif
long shark_ptrace_peek(pid_t thread, uint64_t address, uint64_t *word);
long shark_ptrace_poke(pid_t thread, uint64_t address, uint64_t word);
int shark_silence_child_stops(void);
pid_t shark_child_id(const siginfo_t *information);
int shark_child_status(const siginfo_t *information);

// Has a socket say who sent each message. The second returns a message's length, with its sender and its descriptor or -1.
int shark_pass_credentials(int socket);
ssize_t shark_receive(int socket, void *buffer, size_t size, pid_t *sender, int *file);

int shark_set_signal_action(int signal, void (*handler)(int, siginfo_t *, void *));
void *shark_fault_address(const siginfo_t *information);

#endif
