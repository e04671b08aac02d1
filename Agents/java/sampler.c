// The time profile: each Java thread takes its own stack, in a signal handler, wherever its timer finds it.
#include "agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

// HotSpot exports AsyncGetCallTrace with no header; these follow its forte.cpp.
struct async_frame {
  jint index;
  jmethodID method;
};

struct async_trace {
  JNIEnv *jni;
  jint count;
  struct async_frame *frames;
};

static void (*get_call_trace)(struct async_trace *, jint depth, void *context);

// A thread may have too little stack left for these.
static struct scratch {
  bool is_taken;
  ucontext_t context;
  struct async_frame frames[SHARK_JAVA_DEEPEST];
  uint8_t stack[32768];
} scratches[64];

static struct scratch *take_scratch(void) {
  for (struct scratch *scratch = scratches; scratch < scratches + COUNT(scratches); scratch++)
    if (!__atomic_exchange_n(&scratch->is_taken, true, __ATOMIC_ACQUIRE)) return scratch;
  return NULL;
}

// Signals do not queue, so one may stand for all of a long system call.
static uint64_t periods_since_last(const siginfo_t *signal, uint64_t time) {
  PER_THREAD struct { uint64_t time; unsigned session; } last;
  if (signal->si_code == SI_TIMER) return 1 + (uint64_t)signal->si_overrun;
  if (!LOAD(samples_kernel) || !time) return 1;
  uint64_t periods = last.session == settings.session ? (time - last.time + settings.interval / 2) / settings.interval : 1;
  last.time = time, last.session = settings.session;
  return periods ? periods : 1;
}

// Returns whether the stack starts at the caller of the interrupted code.
static bool walk(struct async_trace *trace, ucontext_t *context, struct scratch *scratch) {
  bool is_in_generated_code = is_generated(position_of(&context->uc_mcontext).address);
  if (is_in_generated_code) scratch->context.uc_mcontext = context->uc_mcontext;
  bool has_stepped = is_in_generated_code && step_out(&scratch->context.uc_mcontext);
  get_call_trace(trace, SHARK_JAVA_DEEPEST, has_stepped ? &scratch->context : context);
  return has_stepped;
}

static void sample(uint64_t periods, ucontext_t *context, struct scratch *scratch) {
  struct async_trace trace = {NULL, 0, scratch->frames};
  bool has_stepped = (*vm)->GetEnv(vm, (void **)&trace.jni, JNI_VERSION_1_6) == JNI_OK && walk(&trace, context, scratch);
  size_t count = trace.count > 0 ? (size_t)trace.count : 0;
  for (size_t index = 0; index < count; index++) {
    struct async_frame frame = scratch->frames[index];
    __builtin_memcpy(&scratch->frames[index], (uint64_t[]){(uintptr_t)frame.method, (uint64_t)frame.index}, sizeof frame);
  }
  struct position position = position_of(&context->uc_mcontext);
  uint64_t address = position.address;
  size_t copied = is_generated(address) ? 0 : copy_safely(scratch->stack, position.stack, sizeof scratch->stack);
  struct part parts[] = {WORDS(periods, trace.count < 0 ? (uint64_t)-trace.count : 0, has_stepped || !count ? address : 0, count),
                         {scratch->frames, count * sizeof *scratch->frames},
                         WORDS(copied),
                         {position.registers.bytes, copied ? position.registers.size : 0},
                         {scratch->stack, copied}};
  send_parts(SHARK_JAVA_SAMPLE, false, parts, COUNT(parts));
}

static void on_signal(int, siginfo_t *signal, void *context) {
  if (signal->si_code != POLL_IN && signal->si_code != SI_TIMER) return;
  int saved = errno;
  // The timer runs during a walk too. After a long one the thread gets as long for itself, or it would only be walked.
  PER_THREAD uint64_t next_walk;
  uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID), periods = periods_since_last(signal, start);
  if (wants_events()) {
    struct scratch *scratch = start >= next_walk ? take_scratch() : NULL;
    if (scratch) {
      sample(periods, context, scratch);
      STORE(scratch->is_taken, false);
      uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID);
      next_walk = end - start > settings.interval / 2 ? end + (end - start) : 0;
    } else {
      count_loss();
    }
  }
  errno = saved;
}

static int prepare(jvmtiEventCallbacks *callbacks) {
  *(void **)&get_call_trace = dlsym(RTLD_DEFAULT, "AsyncGetCallTrace");
  if (!get_call_trace) return SHARK_JAVA_UNSUPPORTED;
  struct sigaction old;
  sigaction(SIGPROF, NULL, &old);
  if (old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN) return SHARK_JAVA_SIGNAL_TAKEN;
  sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
  listen_for_classes(callbacks);
  listen_for_code(callbacks);
  return 0;
}

static void start(JNIEnv *jni) {
  send_loaded_classes(jni);
  send_existing_code();
}

// A signal that is still on its way would end the process by default. A handler that has taken ours over stays.
static void stop(bool) {
  struct sigaction current;
  if (sigaction(SIGPROF, NULL, &current) == 0 && current.sa_sigaction == on_signal) signal(SIGPROF, SIG_IGN);
}

const struct mode time_mode = {{.can_generate_compiled_method_load_events = 1}, prepare, start, stop};
