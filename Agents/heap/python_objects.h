// Python serves small blocks from arenas of its own, which malloc never sees.
#ifndef SHARK_HEAP_PYTHON_OBJECTS_H
#define SHARK_HEAP_PYTHON_OBJECTS_H

// Wraps Python's allocators, if the recorder has asked for that and the program has them.
void trace_python_objects(void);

#endif
