// A copy of the loader's list of objects. It announces their code, and answers libunwind's dl_iterate_phdr.
#ifndef SHARK_HEAP_OBJECTS_H
#define SHARK_HEAP_OBJECTS_H

#include "base.h"

bool is_in_loader(uintptr_t address);
// Whether the loader is adding to its list of objects, or taking from it.
bool is_loader_at_work(void);
// Brings the copy up to date, and says whether it changed. It takes the loader's lock.
bool refresh_objects(void);

#endif
