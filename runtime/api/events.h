/* Events: named sets of objects that are dumped together. */
#ifndef UTRACE_RUNTIME_EVENTS_H
#define UTRACE_RUNTIME_EVENTS_H

#include <stdint.h>

/* Takes the object out of every event. Needs the mutex. */
void ut_events_unbind(uint64_t object);

#endif
