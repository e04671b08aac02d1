// Finds a function that the program has and does not export.
#ifndef SHARK_HEAP_PROGRAM_H
#define SHARK_HEAP_PROGRAM_H

#include "base.h"

// Its address, or zero. The symbols are read only in a program that has a section of that name.
uintptr_t find_in_program(const char *function, const char *section);

#endif
