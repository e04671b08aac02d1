// Works in a template, in two overloads, and in an inlined function that is local to this file.
#include "spin.h"

namespace names::engine {
template <typename Number>
NOINLINE Number grind(Number milliseconds) {
  SPIN(milliseconds);
  return milliseconds;
}

NOINLINE void overloaded(int milliseconds) { SPIN(milliseconds); }
NOINLINE void overloaded(double milliseconds) { SPIN(milliseconds); }

ALWAYS_INLINE void local() { SPIN(100); }
}  // namespace names::engine

int main(int count, char **) {
  names::engine::grind(100 * count);
  names::engine::overloaded(100 * count);
  names::engine::overloaded(50.0 * count);
  names::engine::local();
}
