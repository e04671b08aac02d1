// A program for arm64 with no C library, so that its recordings need no other file. `record.sh` makes them.
#define NOINLINE __attribute__((noipa))

enum { KILL = 129, SIGACTION = 134, GETPID = 172, EXIT = 93, SIGUSR1 = 10, SA_RESTORER = 0x4000000, ROUNDS = 400000 };

static volatile long sink, divisor = 7;

NOINLINE static long call(long number, long first, long second) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = 0, x3 __asm__("x3") = 8;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}

NOINLINE void leaf(void) {
  for (long index = 0; index < ROUNDS; index++) sink = index / divisor;
}

NOINLINE void small_frame(void) {
  leaf();
  sink = 0;
}

NOINLINE void large_frame(void) {
  volatile char room[1500];
  room[0] = 1;
  leaf();
  sink = room[0];
}

NOINLINE void dynamic_frame(void) {
  volatile char *room = __builtin_alloca((unsigned long)divisor);
  room[0] = 1;
  leaf();
  sink = room[0];
}

NOINLINE void handler(void) {
  leaf();
  sink = 0;
}

// Neither of these has call frame information.
void restorer(void), without_rules(void);
__asm__(".text\n.type padding, %function\npadding: nop\n.size padding, 4\n"
        ".type restorer, %function\nrestorer: mov x8, 139\nsvc 0\n.size restorer, 8\n"
        ".type without_rules, %function\nwithout_rules: paciasp\nsub sp, sp, 48\nstp x29, x30, [sp, 16]\n"
        "add x29, sp, 16\nbl leaf\nldp x29, x30, [sp, 16]\nadd sp, sp, 48\nautiasp\nret\n"
        ".size without_rules, . - without_rules\n");

NOINLINE void signals_itself(void) {
  long action[] = {(long)handler, SA_RESTORER, (long)restorer, 0};
  call(SIGACTION, SIGUSR1, (long)action);
  call(KILL, call(GETPID, 0, 0), SIGUSR1);
  sink = 0;
}

NOINLINE void run(void) {
  small_frame();
  large_frame();
  dynamic_frame();
  without_rules();
  signals_itself();
  call(EXIT, 0, 0);
  sink = 0;
}

__asm__(".globl _start\n.type _start, %function\n_start: .cfi_startproc\n.cfi_undefined x30\nmov x29, 0\nbl run\n"
        ".cfi_endproc\n.size _start, . - _start\n");
