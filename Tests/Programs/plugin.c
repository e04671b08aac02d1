// A library whose one function leaks one block.
#include <stdlib.h>

void *volatile kept;

void allocate(void) { kept = malloc(24); }
