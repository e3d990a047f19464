/* Bounds the memory that the ring files of dead processes hold. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_DUMP_DEAD_RINGS_H
#define UTRACE_RUNTIME_DUMP_DEAD_RINGS_H

#include <stdbool.h>

/* Turns the oldest past the cap into dumps. False if that has long been failing, and no file should be added.
 */
bool ut_dead_rings_limit(int folder);

#endif
