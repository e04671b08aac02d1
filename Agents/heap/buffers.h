// The blocks that libc and libstdc++ keep until exit on purpose, and that are therefore no leaks.
#ifndef SHARK_HEAP_BUFFERS_H
#define SHARK_HEAP_BUFFERS_H

// Has them reported after all the program's own exit handlers and destructors. Call it before `main`.
void list_buffers_at_exit(void);

#endif
