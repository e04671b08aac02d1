// Tells the recorder the calling thread's Python frames. They stand still while it allocates, so they are exact.
#ifndef SHARK_HEAP_PYTHON_H
#define SHARK_HEAP_PYTHON_H

// Looks for an interpreter among what the program was started with.
void prepare_python(void);
// Sends what has changed since the thread's last allocation.
void send_python_frames(void);
void drop_python_room(void);

#endif
