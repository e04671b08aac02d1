// What the files of the Java agent share.
#ifndef SHARK_JAVA_AGENT_H
#define SHARK_JAVA_AGENT_H

#define _GNU_SOURCE
#include <jvmti.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>
#include <ucontext.h>

#include "protocol/protocol.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define JVMTI(function, ...) ((*jvmti)->function(jvmti, __VA_ARGS__) == JVMTI_ERROR_NONE)
// Any other model may allocate at a thread's first use, which a signal handler must not.
#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))

// session.c
struct settings {
  int mode, wants_kernel;
  uint64_t interval, token;
  char socket[64];
  char *classes;
  bool is_attached;
  // Counts the recordings of this JVM.
  unsigned session;
};

// One kind of recording. `prepare` returns why it cannot be made, or zero, and may come before the JVM is up.
struct mode {
  jvmtiCapabilities capabilities;
  int (*prepare)(jvmtiEventCallbacks *);
  void (*start)(JNIEnv *);
  void (*stop)(bool is_heard);
};

extern const struct mode time_mode, allocation_mode, call_mode;
extern struct settings settings;
extern JavaVM *vm;
extern jvmtiEnv *jvmti;
void listen_for(jvmtiEvent event);
void release(void *memory_of_jvmti);

// ring.c
struct part {
  const void *bytes;
  size_t size;
};

// In nanoseconds; zero where it cannot be read.
uint64_t read_clock(clockid_t);
uint64_t now(void);
uint32_t own_tid(void);
bool open_ring(void);
void close_ring(void);
bool is_recorder_there(void);
bool is_ring_held(void);
bool is_ring_closed(void);
bool wants_events(void);
void count_loss(void);
void count_delay(uint64_t since);
void announce_readiness(void);
// A signal handler must not wait for room.
void send_parts(unsigned kind, bool may_wait, const struct part *parts, size_t count);
#define SEND(kind, ...) send_parts(kind, true, (struct part[]){__VA_ARGS__}, COUNT(((struct part[]){__VA_ARGS__})))
#define WORDS(...) {(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})}
struct part text(const char *characters);
__attribute__((format(printf, 1, 2))) void warn(const char *format, ...);

// bytes.c. After a failure, a buffer takes no more, and a reader gives zeros.
struct buffer {
  uint8_t *bytes;
  size_t size, capacity;
  bool has_failed;
};

struct reader {
  const uint8_t *next, *end;
  bool has_failed;
};

void put(struct buffer *, const void *bytes, size_t size);
void put_word(struct buffer *, uint64_t);
void put_text(struct buffer *, const char *characters, size_t length);
// Big-endian, as in a class file.
void put_number(struct buffer *, unsigned size, uint32_t value);
void set_number(struct buffer *, size_t offset, unsigned size, uint32_t value);
uint32_t take_number(struct reader *, unsigned size);
struct reader take(struct reader *, size_t size);
void put_rest(struct buffer *, struct reader);
// Copies from memory that may not be there, and returns how much was.
size_t copy_safely(void *to, uintptr_t from, size_t size);

// methods.c
void listen_for_classes(jvmtiEventCallbacks *);
void send_loaded_classes(JNIEnv *);

// threads.c
void listen_for_threads(jvmtiEventCallbacks *);
void adopt_threads(JNIEnv *);
void abandon_threads(JNIEnv *);

// timers.c
struct timer {
  enum { NO_TIMER, PERF_TIMER, POSIX_TIMER } kind;
  int number;
};

// Whether perf timers may fire in the kernel.
extern bool samples_kernel;
struct timer start_timer(uint32_t tid);
void stop_timer(struct timer);

// code.c
void listen_for_code(jvmtiEventCallbacks *);
void send_existing_code(void);
bool is_generated(uintptr_t address);
bool is_interpreter(uintptr_t address);

struct stub {
  uintptr_t start, end;
  bool has_frame;
};

// Null unless the code there only jumps, or starts by linking a frame.
const struct stub *stub_at(uintptr_t address);

// x86_64.c and arm64.c
struct position {
  uintptr_t address, stack;
  // As the recorder reads them.
  struct part registers;
};

struct position position_of(const mcontext_t *);
bool links_frame(const void *code, size_t size);
// Moves to the caller, and returns whether it has. It does so only where the code has no whole frame.
bool step_out(mcontext_t *);

// classfile.c and bytecode.c
#define HOOK_CLASS "java/lang/SharkCallTrace"
enum hook { ENTER_HOOK, EXIT_HOOK, CATCH_HOOK, HOOK_COUNT };
extern const char *const hook_names[HOOK_COUNT];

// A class's constants: the old ones by their index, and those to be added.
struct pool {
  struct reader *old;
  unsigned old_count, count;
  struct buffer added;
  unsigned hooks[HOOK_COUNT], throwable, stack_map_name;
  bool has_stack_maps;
};

struct reader text_constant(const struct pool *, unsigned index);
bool is_text(const struct pool *, unsigned index, const char *characters);
bool is_constructor_call(const struct pool *, unsigned index);
struct buffer hook_class(void);
// Fails where the class cannot be read, or has no room.
struct buffer traced_class(const char *name, struct reader file);
// Appends the contents of a Code attribute with its hooks, whose argument is the constant `id`. False where they do not fit.
bool put_traced_code(struct buffer *, struct reader code, const struct pool *, unsigned id, bool is_constructor, unsigned *line);

#endif
