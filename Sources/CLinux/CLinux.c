#define _GNU_SOURCE
#include "CLinux.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

int shark_perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu, unsigned long flags) {
  return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

int shark_perf_enable(int event) { return ioctl(event, PERF_EVENT_IOC_ENABLE, 0); }
int shark_perf_disable(int event) { return ioctl(event, PERF_EVENT_IOC_DISABLE, 0); }
int shark_perf_identifier(int event, uint64_t *identifier) { return ioctl(event, PERF_EVENT_IOC_ID, identifier); }
int shark_perf_set_output(int event, int ring) { return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring); }
int shark_perf_set_filter(int event, const char *filter) { return ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter); }
int shark_perf_set_period(int event, uint64_t period) { return ioctl(event, PERF_EVENT_IOC_PERIOD, &period); }
int shark_perf_set_program(int event, int program) { return ioctl(event, PERF_EVENT_IOC_SET_BPF, program); }

int shark_set_signalled_thread(int file, pid_t thread) {
  return fcntl(file, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, thread});
}

int shark_set_file_signal(int file, int number) { return fcntl(file, F_SETSIG, number); }
int shark_set_signalling(int file, int is_on) { return ioctl(file, FIOASYNC, &is_on); }

int shark_set_slice(int nice, uint64_t nanoseconds) {
  // The first version of struct sched_attr, whose header clashes with the C library's.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes = {.size = sizeof attributes, .policy = SCHED_OTHER, .nice = nice, .runtime = nanoseconds};
  return (int)syscall(SYS_sched_setattr, 0, &attributes, 0);
}

uint64_t shark_robust_list(pid_t thread) {
  uint64_t head = 0;
  size_t size;
  return syscall(SYS_get_robust_list, thread, &head, &size) == 0 ? head : 0;
}

int shark_signal_own_thread(pid_t thread, int number) { return (int)syscall(SYS_tgkill, getpid(), thread, number); }

int shark_io_uring_setup(void) { return (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}); }

int shark_io_uring_register_files(int ring, const int *files, unsigned count) {
  return (int)syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, files, count);
}

int shark_fsopen(const char *type) { return (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC); }
int shark_fsconfig_create(int context) { return (int)syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0); }
int shark_fsmount(int context) { return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0); }

void shark_store_release(void *address, uint64_t value) {
  __atomic_store_n((uint64_t *)address, value, __ATOMIC_RELEASE);
}

void shark_add_atomically(void *address, int64_t amount) {
  __atomic_fetch_add((int64_t *)address, amount, __ATOMIC_SEQ_CST);
}

pid_t shark_fork(void) { return fork(); }
void shark_execvpe(const char *program, char *const *arguments, char *const *environment) {
  execvpe(program, arguments, environment);
}

pid_t shark_gettid(void) { return gettid(); }
int shark_pipe(int ends[2]) { return pipe2(ends, O_CLOEXEC); }
int shark_memfd_create(const char *name) { return memfd_create(name, MFD_CLOEXEC); }
int shark_become_subreaper(void) { return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); }
int shark_set_parent_death_signal(int number) { return prctl(PR_SET_PDEATHSIG, number, 0, 0, 0); }
int shark_timer_slack(void) { return prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0); }
int shark_set_timer_slack(unsigned long slack) { return prctl(PR_SET_TIMERSLACK, slack, 0, 0, 0); }
int shark_cannot_shrink(int file) { return (fcntl(file, F_GET_SEALS) & (INT32_MIN | F_SEAL_SHRINK)) == F_SEAL_SHRINK; }
int shark_name_thread(const char *name) { return prctl(PR_SET_NAME, name, 0, 0, 0); }
int shark_get_affinity(void *mask, size_t size) { return sched_getaffinity(0, size, mask); }
int shark_set_affinity(pid_t thread, const void *mask, size_t size) { return sched_setaffinity(thread, size, mask); }
unsigned shark_major(dev_t device) { return major(device); }
unsigned shark_minor(dev_t device) { return minor(device); }
int shark_inode_generation(int file, long *generation) { return ioctl(file, FS_IOC_GETVERSION, generation); }
int shark_open_path(int directory, const char *path) { return openat(directory, path, O_PATH | O_CLOEXEC); }

int shark_open_path_in_root(int root, const char *path) {
  struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  return (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

ssize_t shark_gather_process_memory(pid_t pid, const struct iovec *room, const struct iovec *pieces, size_t count) {
  return process_vm_readv(pid, room, 1, pieces, count, 0);
}

const void *shark_find_bytes(const void *bytes, size_t count, const void *wanted, size_t length) {
  return memmem(bytes, count, wanted, length);
}

int shark_current_cpu(void) { return sched_getcpu(); }

int shark_create_thread_timer(int signal, timer_t *timer) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, ._sigev_un._tid = gettid()};
  return timer_create(CLOCK_MONOTONIC, &event, timer);
}

long shark_ptrace_seize(pid_t thread) { return ptrace(PTRACE_SEIZE, thread, NULL, NULL); }
long shark_ptrace_interrupt(pid_t thread) { return ptrace(PTRACE_INTERRUPT, thread, NULL, NULL); }
long shark_ptrace_detach(pid_t thread, int signal) { return ptrace(PTRACE_DETACH, thread, NULL, (long)signal); }
long shark_ptrace_poke(pid_t thread, uint64_t address, uint64_t word) { return ptrace(PTRACE_POKEDATA, thread, address, word); }

long shark_ptrace_peek(pid_t thread, uint64_t address, uint64_t *word) {
  return syscall(SYS_ptrace, (long)PTRACE_PEEKDATA, (long)thread, address, word);
}

long shark_ptrace_get_registers(pid_t thread, int set, struct iovec *room) { return ptrace(PTRACE_GETREGSET, thread, (long)set, room); }
long shark_ptrace_set_registers(pid_t thread, int set, struct iovec *room) { return ptrace(PTRACE_SETREGSET, thread, (long)set, room); }
long shark_ptrace_get_mask(pid_t thread, uint64_t *mask) { return ptrace(PTRACE_GETSIGMASK, thread, sizeof *mask, mask); }
long shark_ptrace_set_mask(pid_t thread, uint64_t mask) { return ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask); }

#ifdef __x86_64__
long shark_ptrace_get_all(pid_t thread, struct user_regs_struct *registers) { return ptrace(PTRACE_GETREGS, thread, NULL, registers); }
long shark_ptrace_set_all(pid_t thread, const struct user_regs_struct *registers) {
  return ptrace(PTRACE_SETREGS, thread, NULL, registers);
}
#endif

int shark_silence_child_stops(void) { return sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDSTOP}, NULL); }
pid_t shark_child_id(const siginfo_t *information) { return information->si_pid; }
int shark_child_status(const siginfo_t *information) { return information->si_status; }

int shark_pass_credentials(int socket) { return setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)); }

ssize_t shark_receive(int socket, void *buffer, size_t size, pid_t *sender, int *file) {
  // The credentials come first, and leave room for just one descriptor.
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(sizeof(int))];
  struct msghdr message = {
      .msg_iov = &(struct iovec){buffer, size}, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  *file = -1;
  for (struct cmsghdr *part = length < 0 ? NULL : CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) *sender = ((struct ucred *)CMSG_DATA(part))->pid;
    if (part->cmsg_type == SCM_RIGHTS) *file = *(int *)CMSG_DATA(part);
  }
  return length;
}

int shark_set_signal_action(int signal, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  return sigaction(signal, &action, NULL);
}

void *shark_fault_address(const siginfo_t *information) { return information->si_addr; }
