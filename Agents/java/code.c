// Knows the JVM's generated code, and finds the caller of code that has no whole frame, which AsyncGetCallTrace cannot.
#include "agent.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// The code cache is one stretch of addresses.
static uintptr_t lowest = UINTPTR_MAX, highest;
static struct stub {
  uintptr_t start, end;
  bool has_frame;
} stubs[8192];
static size_t stub_count;
static uintptr_t interpreter_start, interpreter_end;

bool is_generated(uintptr_t address) { return address >= LOAD(lowest) && address < LOAD(highest); }

static void note(const void *start, jint size, jmethodID method, const char *name) {
  struct stub stub = {(uintptr_t)start, (uintptr_t)start + (size_t)size, false};
  // A dispatch stub only jumps. The others that are known here start with "push %rbp; mov %rsp,%rbp".
  bool only_jumps = name && (!strcmp(name, "vtable stub") || !strcmp(name, "itable stub") || !strcmp(name, "InlineCacheBuffer"));
  stub.has_frame = name && size > 4 && !memcmp(start, "\x55\x48\x8b\xec", 4) && strcmp(name, "call_stub") && !strstr(name, "Blob") &&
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

// `slot` holds the return address. One byte less lies in the call, and so has the call's line.
static bool return_through(greg_t *registers, uintptr_t slot, bool has_saved_frame_pointer) {
  uintptr_t saved[2];
  if (copy_safely(saved, slot - 8, sizeof saved) != sizeof saved || !is_generated(saved[1])) return false;
  registers[REG_RIP] = (greg_t)saved[1] - 1;
  registers[REG_RSP] = (greg_t)slot + 8;
  if (has_saved_frame_pointer) registers[REG_RBP] = (greg_t)saved[0];
  return true;
}

static bool starts_with(const uint8_t *code, const char *bytes) { return !memcmp(code, bytes, strlen(bytes)); }

// "mov %eax,-0x14000(%rsp)", by which a method checks that it has stack.
static bool is_stack_check(const uint8_t *code) { return starts_with(code, "\x89\x84\x24") && code[6] == 0xff; }
static bool makes_frame(const uint8_t *code) { return starts_with(code, "\x48\x83\xec") || starts_with(code, "\x48\x81\xec"); }

// The poll for a safepoint between "pop %rbp" and "ret": a comparison and a jump, or before Java 16 a load and a test.
static bool is_returning(const uint8_t *code) {
  if (starts_with(code, "\x49\x3b\xa7")) code += 7;
  else if (starts_with(code, "\x49\x3b\x67")) code += 4;
  else if (starts_with(code, "\x4d\x8b\x97")) code += 7;
  if (starts_with(code, "\x0f\x87")) return code[6] == 0xc3;
  return starts_with(code, "\x41\x85\x02") && code[3] == 0xc3;
}

// For the instructions with which HotSpot's compilers start and end a method.
bool step_out_of_method(greg_t *registers) {
  const uint8_t *code = (const uint8_t *)registers[REG_RIP];
  uintptr_t top = (uintptr_t)registers[REG_RSP];
  // The bytes around it must be on its page.
  if ((registers[REG_RIP] & 4095) == 0 || (registers[REG_RIP] & 4095) > 4080) return false;
  if (code[0] == 0xc3 || is_returning(code) || (code[0] == 0x55 && makes_frame(code + 1)) || (is_stack_check(code) && code[7] == 0x55))
    return return_through(registers, top, false);
  if ((code[-1] == 0x55 && makes_frame(code)) || (code[0] == 0x5d && (code[1] == 0xc3 || is_returning(code + 1))))
    return return_through(registers, top + 8, true);
  // A small leaf has "sub $N,%rsp; mov %rbp,N-8(%rsp)".
  if (starts_with(code, "\x48\x81\xec") && starts_with(code + 7, "\x48\x89\x6c\x24")) return return_through(registers, top, false);
  return starts_with(code, "\x48\x89\x6c\x24") && (registers[REG_RIP] & 4095) >= 7 && starts_with(code - 7, "\x48\x81\xec") &&
         code[-4] == code[4] + 8 && return_through(registers, top + code[-4], false);
}

bool step_out_of_stub(greg_t *registers) {
  uintptr_t address = (uintptr_t)registers[REG_RIP], top = (uintptr_t)registers[REG_RSP], frame = (uintptr_t)registers[REG_RBP];
  for (const struct stub *stub = stubs + LOAD(stub_count); stub-- > stubs;) {
    if (address < stub->start || address >= stub->end) continue;
    if (!stub->has_frame || address == stub->start) return return_through(registers, top, false);
    if (address == stub->start + 1) return return_through(registers, top + 8, true);
    return frame - top < 4096 && return_through(registers, frame + 8, true);
  }
  return false;
}

// Below its frame pointer, an interpreted method pushes nine words, and first its caller's stack pointer, which it got
// in r13: TemplateInterpreterGenerator::generate_fixed_frame.
enum { INTERPRETED_FRAME_BYTES = 9 * sizeof(uintptr_t) };

// For a method whose frame the interpreter has linked, and not yet filled.
bool step_out_of_interpreter(greg_t *registers) {
  uintptr_t address = (uintptr_t)registers[REG_RIP];
  uintptr_t frame = (uintptr_t)registers[REG_RBP];
  uintptr_t filled = frame - (uintptr_t)registers[REG_RSP];
  if (address < LOAD(interpreter_start) || address >= LOAD(interpreter_end) || filled >= INTERPRETED_FRAME_BYTES) return false;
  uintptr_t caller_top = filled ? ((const uintptr_t *)frame)[-1] : (uintptr_t)registers[REG_R13];
  if (caller_top <= frame || !return_through(registers, frame + 8, true)) return false;
  registers[REG_RSP] = (greg_t)caller_top;
  return true;
}
