/* This process's ring: its mapping, and how it is made, inherited and removed. */
#ifndef UTRACE_RUNTIME_RING_H
#define UTRACE_RUNTIME_RING_H

#include <sys/types.h>

#include "runtime/process/forks.h"
#include "runtime/snapshot/ring_view.h"
#include "runtime/system/folders.h"

/* A descriptor that the host may have closed, and even reused, behind our back. */
struct ut_kept_file {
    int fd;
    dev_t device;
    ino_t inode;
};

struct ut_ring {
    struct ut_ring_view view;
    struct ut_ring_header *header; /* The start of the mapping. */
    uint32_t *extents;
    uint64_t *gates;
    uint8_t *flags;
    size_t page_size;
    uint64_t last_lane_id;
    uint64_t accounts;        /* See budget.c. */
    uint32_t head_units;      /* In the heads of threads' lanes, live or not. */
    uint32_t last_freed;      /* A hint of where free memory is, */
    uint32_t longest_run;     /* and of how much lies together anywhere else. */
    uint64_t exhausted_after; /* One more than ut_lanes_releases() when a segment last found no memory. */
    struct ut_catalog_chunk *catalog_chunk; /* The one being filled. */
    uint32_t catalog_room;
    uint64_t catalog_size;
    struct ut_keeper *keeper; /* Of kept records, once there are any. */
    struct ut_kept_file file;
    struct ut_kept_file *spill;
    void *lock_page; /* Holds the owner's lock. */
    const struct ut_folder *folder;
    char file_name[96];
    bool holds_unsaved; /* A dump that exitSave asked for has failed, so even success leaves the file. */
    uint16_t shared_units[UT_GATES_MAX];    /* By object index: where its shared lane starts. */
    uint64_t object_accounts[UT_GATES_MAX]; /* Its part of `accounts`. */
};

/* The present ring's gates, apart from it so that a submit reaches them with one load each. */
struct ut_gates {
    const uint64_t *table;
    uint64_t mask;
};

extern struct ut_gates ut_gates __attribute__((visibility("hidden")));

static inline const uint64_t *ut_gate(uint64_t handle)
{
    /* Pairs with the store in ut_ring_open_gates: the table is at least as large as the mask says. */
    const uint64_t mask = __atomic_load_n(&ut_gates.mask, __ATOMIC_ACQUIRE);
    return __atomic_load_n(&ut_gates.table, __ATOMIC_RELAXED) + (handle & mask);
}

static inline uint8_t *ut_ring_unit(const struct ut_ring *ring, uint32_t unit)
{
    return (uint8_t *)ring->header + (size_t)unit * ring->view.geometry.unit_size;
}

static inline uint32_t ut_ring_unit_of(const struct ut_ring *ring, const void *extent)
{
    return (uint32_t)((size_t)((const uint8_t *)extent - ring->view.base) / ring->view.geometry.unit_size);
}

static inline void ut_count(uint64_t *counter)
{
    __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

/* All that follow are async-signal-safe. */

/* Null before the first object, and in a forked child until it records. */
static inline struct ut_ring *ut_ring_current(void)
{
    /* Pairs with ut_ring_adopt: the ring is complete. Sequentially consistent for ut_object_remove. */
    return __atomic_load_n(&ut_life.ring, __ATOMIC_SEQ_CST);
}

/* The current ring if the lane is in it. Else a signal handler has forked in the middle of a submit. */
static inline struct ut_ring *ut_ring_of(const struct ut_lane *lane)
{
    struct ut_ring *ring = ut_ring_current();
    return ring && (uintptr_t)lane - (uintptr_t)ring->header < ring->view.size ? ring : NULL;
}

/* In a new process, the parent's ring, if it had one. */
struct ut_ring *ut_ring_latest(void);

/* An empty ring that no reader can see yet, or null after ut_fail. */
struct ut_ring *ut_ring_create(void);

/* Makes `ring` the current one. Submits take the slow path to it until its gates are opened. */
void ut_ring_adopt(struct ut_ring *ring);
void ut_ring_open_gates(struct ut_ring *ring);
void ut_ring_discard(struct ut_ring *ring);

/* Unlinks the file. The mapping stays, as threads may still submit. */
void ut_ring_remove_file(const struct ut_ring *ring);

/* The category flags at the address that they have for the life of the process, through every fork. */
uint8_t *ut_ring_category_flags(void);

/* In a forked child: lets go of the parent's ring. */
void ut_ring_leave_parents(void);

#endif
