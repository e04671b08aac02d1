// Functions whose prologues, epilogues and paths with no frame clang 14 leaves out of its unwind rules. They are never run.
long other(long);
long fill(char *, long);

long small_frame(long value) { return other(value) + value; }

long large_frame(long value) {
  char buffer[5000];
  return fill(buffer, value) + 1;
}

long dynamic_frame(long value) { return fill(__builtin_alloca(value), value) + 1; }

long frameless_path(long (*function)(long), long value) {
  if (__builtin_expect(value < 0, 1)) return other(value) + 1;
  return function(value * value);
}

long tail_call_through_stub(long value) { return other(other(value) + value); }

long tail_call_through_register(long (*function)(long), long value) { return function(other(value)); }
