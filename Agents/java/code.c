// Knows where the JVM's generated code is.
#include "agent.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// The code cache is one stretch of addresses.
static uintptr_t lowest = UINTPTR_MAX, highest;
static struct stub stubs[8192];
static size_t stub_count;
static uintptr_t interpreter_start, interpreter_end;

bool is_generated(uintptr_t address) { return address >= LOAD(lowest) && address < LOAD(highest); }

static void note(const void *start, jint size, jmethodID method, const char *name) {
  struct stub stub = {(uintptr_t)start, (uintptr_t)start + (size_t)size, false};
  // A dispatch stub only jumps. The others that are known here start by linking a frame.
  bool only_jumps = name && (!strcmp(name, "vtable stub") || !strcmp(name, "itable stub") || !strcmp(name, "InlineCacheBuffer"));
  stub.has_frame = name && links_frame(start, (size_t)size) && strcmp(name, "call_stub") && !strstr(name, "Blob") &&
                   !strstr(name, "StubRoutines");
  pthread_mutex_lock(&lock);
  if (stub.start < lowest) STORE(lowest, stub.start);
  if (stub.end > highest) STORE(highest, stub.end);
  if (name && !strcmp(name, "Interpreter")) {
    STORE(interpreter_start, stub.start);
    STORE(interpreter_end, stub.end);
  }
  if ((only_jumps || stub.has_frame) && stub_count < COUNT(stubs)) {
    stubs[stub_count] = stub;
    STORE(stub_count, stub_count + 1);
  }
  pthread_mutex_unlock(&lock);
  SEND(SHARK_JAVA_CODE, WORDS(stub.start, (uint64_t)size, (uintptr_t)method), text(name));
}

static void JNICALL on_method(jvmtiEnv *, jmethodID method, jint size, const void *start, jint, const jvmtiAddrLocationMap *, const void *) {
  note(start, size, method, NULL);
}

static void JNICALL on_stub(jvmtiEnv *, const char *name, const void *start, jint size) { note(start, size, NULL, name); }

void listen_for_code(jvmtiEventCallbacks *callbacks) {
  callbacks->CompiledMethodLoad = on_method;
  callbacks->DynamicCodeGenerated = on_stub;
  STORE(stub_count, 0);
}

void send_existing_code(void) {
  // With a listener for this event, the compilers record the method and line of all code, and not only of safepoints.
  listen_for(JVMTI_EVENT_COMPILED_METHOD_LOAD);
  listen_for(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  (void)JVMTI(GenerateEvents, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  (void)JVMTI(GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

bool is_interpreter(uintptr_t address) { return address >= LOAD(interpreter_start) && address < LOAD(interpreter_end); }

const struct stub *stub_at(uintptr_t address) {
  for (const struct stub *stub = stubs + LOAD(stub_count); stub-- > stubs;)
    if (address >= stub->start && address < stub->end) return stub;
  return NULL;
}
