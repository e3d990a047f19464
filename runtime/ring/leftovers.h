/*
 * The ring files that dead processes have left in the ring folder. Async-signal-safe.
 *
 * A forked worker that leaves by _exit cannot remove its ring, and there may be thousands of them. The rings
 * of forked processes that show no sign of failure therefore have a cap of their own, past which they are
 * removed. All others are evidence, and go only once they are dumps: see dump/dead_rings.h.
 */
#ifndef UTRACE_RUNTIME_RING_LEFTOVERS_H
#define UTRACE_RUNTIME_RING_LEFTOVERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Turns a ring file into a dump, and removes it. Also true if another process is doing so. */
typedef bool ut_recovery(int folder, const char *name);

/* Holds both caps. It recovers the oldest evidence, up to `recoveries_max` files. */
void ut_leftovers_limit(int folder, ut_recovery *recover, uint32_t recoveries_max);

/*
 * Before a ring file is made, perhaps within a submit: holds the workers' cap alone. False if the evidence
 * has grown far past its cap, and no file should be added.
 */
bool ut_leftovers_make_room(int folder);

/* The file, if it is this user's, no process has it locked, and nobody is removing it; else -1. */
int ut_leftover_open(int folder, const char *name, struct stat *status);

#endif
