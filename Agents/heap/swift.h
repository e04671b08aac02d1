// Tells the recorder of the Swift task that allocates.
#ifndef SHARK_HEAP_SWIFT_H
#define SHARK_HEAP_SWIFT_H

#include "machine.h"

void prepare_swift(void);
// Call it before each allocation is sent. `own` is the allocator function's frame.
void send_swift_tasks(const struct frame *own);
void drop_swift_room(void);

#endif
