/*
 * Who may have how much of a ring. It counts only what live threads and objects hold or were promised; all
 * else is free, or can be reclaimed. Lock-free and async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_RING_BUDGET_H
#define UTRACE_RUNTIME_RING_BUDGET_H

#include "runtime/ring/ring.h"

enum ut_account {
    UT_ACCOUNT_OBJECTS, /* Shared lanes, the catalog and the header. */
    UT_ACCOUNT_HEADS,
    UT_ACCOUNT_GROWTH, /* Segments, promises of them, and kept records. */
};

uint32_t ut_budget_balance(const struct ut_ring *ring, enum ut_account account);

/* The most units that the account could be charged now. */
uint32_t ut_budget_room(const struct ut_ring *ring, enum ut_account account);

/* Charges `units`, or as many as there is room for but no fewer than `least`. Returns how many, or 0.
 * `handle` is the pinned object whose end will refund them, or 0. */
uint32_t ut_budget_charge(struct ut_ring *ring, uint64_t handle, enum ut_account account, uint32_t units,
                          uint32_t least);

/* Charges a new lane's whole growth, if that fits what is set aside for promises. */
bool ut_budget_promise(struct ut_ring *ring, uint64_t handle, uint32_t units);

/* Charges growth past every limit, to keep a promise that fragments have made dearer. */
void ut_budget_overdraw(struct ut_ring *ring, uint64_t handle, uint32_t units);

void ut_budget_refund(struct ut_ring *ring, uint64_t handle, enum ut_account account, uint32_t units);
void ut_budget_refund_object(struct ut_ring *ring, uint64_t handle);

#endif
