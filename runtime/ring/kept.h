/*
 * Kept records: copies in cells of the ring that no wrap erases, and a private index of them by object and
 * key. Lock-free and async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_RING_KEPT_H
#define UTRACE_RUNTIME_RING_KEPT_H

#include "runtime/ring/ring.h"

/* Starts to fetch what the two calls below need for this key. */
void ut_kept_prefetch(const struct ut_ring *ring, uint64_t handle, uint64_t key);

/* Takes the place of an older record of that object and key. False if there is no room. Keeps errno. */
bool ut_kept_add(struct ut_ring *ring, const struct ut_kept_record *kept, const void *payload, uint32_t size);

void ut_kept_release(struct ut_ring *ring, uint64_t handle, uint64_t key);
void ut_kept_release_object(struct ut_ring *ring, uint64_t handle);

/* In a forked child, whose ring starts with none. */
void ut_kept_forget(struct ut_ring *parents);

#endif
