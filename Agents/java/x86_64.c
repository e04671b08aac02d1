// Finds the caller of generated code that has no whole frame, which AsyncGetCallTrace cannot.
#include "agent.h"

#ifdef __x86_64__
#include <string.h>

struct position position_of(const mcontext_t *context) {
  const greg_t *registers = context->gregs;
  return (struct position){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP], {registers, (REG_RIP + 1) * sizeof *registers}};
}

// "push %rbp; mov %rsp,%rbp".
bool links_frame(const void *code, size_t size) { return size > 4 && !memcmp(code, "\x55\x48\x8b\xec", 4); }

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
static bool step_out_of_method(greg_t *registers) {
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

static bool step_out_of_stub(greg_t *registers) {
  uintptr_t address = (uintptr_t)registers[REG_RIP], top = (uintptr_t)registers[REG_RSP], frame = (uintptr_t)registers[REG_RBP];
  const struct stub *stub = stub_at(address);
  if (!stub) return false;
  if (!stub->has_frame || address == stub->start) return return_through(registers, top, false);
  if (address == stub->start + 1) return return_through(registers, top + 8, true);
  return frame - top < 4096 && return_through(registers, frame + 8, true);
}

// Below its frame pointer, an interpreted method pushes nine words, and first its caller's stack pointer, which it got
// in r13: TemplateInterpreterGenerator::generate_fixed_frame.
enum { INTERPRETED_FRAME_BYTES = 9 * sizeof(uintptr_t) };

// For a method whose frame the interpreter has linked, and not yet filled.
static bool step_out_of_interpreter(greg_t *registers) {
  uintptr_t address = (uintptr_t)registers[REG_RIP];
  uintptr_t frame = (uintptr_t)registers[REG_RBP];
  uintptr_t filled = frame - (uintptr_t)registers[REG_RSP];
  if (!is_interpreter(address) || filled >= INTERPRETED_FRAME_BYTES) return false;
  uintptr_t caller_top = filled ? ((const uintptr_t *)frame)[-1] : (uintptr_t)registers[REG_R13];
  if (caller_top <= frame || !return_through(registers, frame + 8, true)) return false;
  registers[REG_RSP] = (greg_t)caller_top;
  return true;
}

bool step_out(mcontext_t *context) {
  return step_out_of_interpreter(context->gregs) || step_out_of_method(context->gregs) || step_out_of_stub(context->gregs);
}
#endif
