#include <traceevent/event-parse.h>
