// Sends a thread SIGPROF at every interval of its CPU time.
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool samples_kernel = true;

static int start_perf_timer(uint32_t tid) {
  struct perf_event_attr attributes = {.size = sizeof attributes, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
                                       .sample_period = settings.interval, .exclude_kernel = !samples_kernel};
  int event = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (event < 0 && errno == EACCES && samples_kernel) return STORE(samples_kernel, false), start_perf_timer(tid);
  if (event < 0) return -1;
  // The program's own need for descriptors comes first.
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)event < limit.rlim_cur / 4 &&
      fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, (pid_t)tid}) == 0 && fcntl(event, F_SETSIG, SIGPROF) == 0 &&
      fcntl(event, F_SETFL, O_ASYNC) == 0)
    return event;
  close(event);
  return -1;
}

// The kernel checks these only at its tick, which is 1 to 10 ms.
static int start_posix_timer(uint32_t tid) {
  // The ID of a thread's CPU clock, as in the kernel's posix-timers.h.
  clockid_t clock = (clockid_t)(~tid << 3 | 6);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, ._sigev_un._tid = (pid_t)tid};
  struct timespec interval = {(time_t)(settings.interval / 1000000000), (long)(settings.interval % 1000000000)};
  int timer;
  if (syscall(SYS_timer_create, clock, &event, &timer) != 0) return -1;
  syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){interval, interval}, NULL);
  return timer;
}

struct timer start_timer(uint32_t tid) {
  int number = start_perf_timer(tid);
  // The recorder would sample this thread's time in the kernel without its Java frames. A POSIX timer covers that time.
  if (number >= 0 && settings.wants_kernel && !LOAD(samples_kernel)) close(number), number = -1;
  if (number >= 0) return (struct timer){PERF_TIMER, number};
  number = start_posix_timer(tid);
  return (struct timer){number < 0 ? NO_TIMER : POSIX_TIMER, number};
}

void stop_timer(struct timer timer) {
  if (timer.kind == PERF_TIMER) close(timer.number);
  if (timer.kind == POSIX_TIMER) syscall(SYS_timer_delete, timer.number);
}
