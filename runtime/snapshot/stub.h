/*
 * A ring file gets its magic last, so a process that is killed while it makes one leaves a stub without. But
 * so does a stray write over the header of a ring that is full of records. Async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_SNAPSHOT_STUB_H
#define UTRACE_RUNTIME_SNAPSHOT_STUB_H

#include <stdbool.h>
#include <sys/stat.h>

/* Its maker locks a new file at once; this waits for one that is held up in between. */
bool ut_stub_is_old(const struct stat *status);

/* Whether the file has no magic, and no lane in it has a record. */
bool ut_stub_is_empty(int fd);

#endif
