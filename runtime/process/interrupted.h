/*
 * A submit that finds its thread's in-flight mark set is in a signal handler, or comes after a handler has
 * jumped out of the submit that set it. This tells the two apart.
 */
#ifndef UTRACE_RUNTIME_PROCESS_INTERRUPTED_H
#define UTRACE_RUNTIME_PROCESS_INTERRUPTED_H

#include "runtime/process/thread.h"

/* False when in doubt, since that only costs speed. Async-signal-safe, and keeps errno. */
bool ut_submit_was_abandoned(struct ut_writer *writer);

#endif
