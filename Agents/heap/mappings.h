// The program's own mappings.
#ifndef SHARK_HEAP_MAPPINGS_H
#define SHARK_HEAP_MAPPINGS_H

// Until this is called, none are reported: an allocator maps memory as it sets itself up, and cannot serve the agent's start.
void trace_mappings(void);

#endif
