/* Handles and names, for objects and events alike. */
#ifndef UTRACE_RUNTIME_PROCESS_HANDLES_H
#define UTRACE_RUNTIME_PROCESS_HANDLES_H

#include <stdbool.h>

#include "schema/ring_format.h"

/*
 * A handle is a serial number above an index. Serials never repeat, and start at a random value, so a stale
 * handle, an event's, or one from another copy of the library matches nothing. The caller holds the mutex.
 */
uint64_t ut_handle_make(uint32_t index);

static inline uint32_t ut_handle_index(uint64_t handle)
{
    return (uint32_t)(handle % UT_GATES_MAX);
}

/* A name, padded with zeros. */
struct ut_name {
    char text[UT_NAME_SIZE];
};

/* False after ut_fail. `what` is "an object" or "an event". */
bool ut_name_parse(struct ut_name *name, const char *text, const char *what);

#endif
