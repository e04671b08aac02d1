// Runs a command under a seccomp filter like Docker's default one. Of the calls that a profiler might make, it denies
// those that Docker's seccomp/default.json does without added capabilities. $DENY may name one more: ptrace, or
// process_vm_readv as older versions of that file did.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSE(call, error) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)

int main(int count, char **arguments) {
  const char *name = getenv("DENY");
  unsigned more = !name ? SYS_perf_event_open : strcmp(name, "ptrace") == 0 ? SYS_ptrace : SYS_process_vm_readv;
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      REFUSE(SYS_perf_event_open, EPERM),
      REFUSE(SYS_bpf, EPERM),
      REFUSE(SYS_clone3, ENOSYS),
      REFUSE(SYS_fsopen, EPERM),
      REFUSE(SYS_io_uring_setup, EPERM),
      REFUSE(SYS_kcmp, EPERM),
      REFUSE(SYS_mount, EPERM),
      REFUSE(SYS_pidfd_getfd, EPERM),
      REFUSE(SYS_setns, EPERM),
      REFUSE(SYS_unshare, EPERM),
      REFUSE(more, EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {.len = sizeof rules / sizeof *rules, .filter = rules};
  // Docker installs its filter as root, so that set-user-ID programs still work under it.
  if (count < 2 || (geteuid() != 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)) return 2;
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) return 2;
  execvp(arguments[1], arguments + 1);
  return 127;
}
