/* Struct entries: layouts while a client builds them. */
#ifndef UTRACE_RUNTIME_ENTRIES_H
#define UTRACE_RUNTIME_ENTRIES_H

#include "runtime/ring/ring.h"
#include "utrace.h"

/* Copies the entry's layout into the catalog, and gives its id and size. False after ut_fail. Needs the
 * mutex. */
bool ut_entry_register(struct ut_ring *ring, const TraceStructEntry *entry, uint32_t *id, uint32_t *size);

#endif
