/*
 * The writer's half of the lane protocol. docs/architecture.md has the argument, and lane_copy.c the reader.
 *
 *   writer                              reader
 *   claim sequence number n
 *   state = busy(n)                     acquire-load state; go on if done(n)      [pairs with W2]
 *   release fence               [W1]    copy the record
 *   write the record                    acquire fence                             [pairs with W1]
 *   release-store state = done(n) [W2]  load state; keep the copy if still done(n)
 */
#ifndef UTRACE_RUNTIME_LANE_WRITE_H
#define UTRACE_RUNTIME_LANE_WRITE_H

#include "runtime/process/thread.h"
#include "runtime/ring/numa.h"

/* Lives in ut_lane.writer_state, on the cache line of `claimed`. */
struct __attribute__((may_alias)) ut_lane_state {
    /*
     * The cursor: slots that lie one after another, for the numbers from `first` on, modulo 2^32. A submit in
     * a signal handler leaves it alone if it has interrupted another.
     */
    uint8_t *slots;
    uint32_t first;
    uint32_t count;
    uint32_t segment; /* The unit of the one that holds them, or 0. */

    uint32_t slot_size;
    uint32_t quick_size_max; /* The longest record that the inlined path may write. */
    uint32_t tid;
    uint32_t writer; /* With `incarnation`, the thread that owns the lane. */
    uint32_t incarnation;
    uint32_t held;    /* Units of segments. */
    uint32_t charged; /* The same, and those that are promised. */
};

/* Lives in ut_lane.writer_notes. */
struct __attribute__((may_alias)) ut_lane_notes {
    struct ut_numa_watch numa;
    bool is_promised;
};
_Static_assert(sizeof(struct ut_lane_state) <= sizeof((struct ut_lane *)0)->writer_state &&
                   sizeof(struct ut_lane_notes) <= sizeof((struct ut_lane *)0)->writer_notes,
               "fixed by the format");

enum {
    UT_QUICK_SIZE_MAX = 128
};

static inline struct ut_lane_state *ut_lane_state(const struct ut_lane *lane)
{
    return (struct ut_lane_state *)lane->writer_state;
}

static inline struct ut_lane_notes *ut_lane_notes(const struct ut_lane *lane)
{
    return (struct ut_lane_notes *)lane->writer_notes;
}

/* In one load, since a signal handler may grow the lane. */
static inline struct ut_lane_shape ut_lane_shape(const struct ut_lane *lane)
{
    struct ut_lane_shape shape;
    __atomic_load(&lane->shape, &shape, __ATOMIC_RELAXED);
    return shape;
}

/* False if the number's slot is not under the cursor. */
static inline bool ut_lane_slot_at_hand(const struct ut_lane *lane, uint64_t sequence, struct ut_slot **slot)
{
    const struct ut_lane_state *state = ut_lane_state(lane);
    /* Read first: if a signal handler forks meanwhile, the child finds zeros in place of its parent's ring.
     */
    uint8_t *slots = __atomic_load_n(&state->slots, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_ACQUIRE);
    const uint32_t index = (uint32_t)sequence - state->first;
    if (__builtin_expect(index >= state->count, 0))
        return false;
    const uint32_t offset = index * state->slot_size;
    *slot = (struct ut_slot *)(slots + offset);
    return true;
}

/* Claims numbers in the caller's own lane: atomic against its signal handlers, which is all that is needed.
 */
static inline uint64_t ut_lane_claim_own(struct ut_lane *lane, uint64_t count)
{
#if defined(__x86_64__)
    __asm__ volatile("xadd %0, %1" : "+r"(count), "+m"(lane->claimed) : : "cc");
    return count;
#else
    return __atomic_fetch_add(&lane->claimed, count, __ATOMIC_RELAXED);
#endif
}

static inline void ut_slot_open(struct ut_slot *slot, uint64_t sequence)
{
    __atomic_store_n(&slot->state, ut_slot_busy(sequence), __ATOMIC_RELAXED);
    /* W1: pairs with the fence in copy_slot, so that no reader takes the new bytes for the old record. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void ut_slot_close(struct ut_slot *slot, uint64_t sequence)
{
    /* W2: pairs with the load in fill_batch, and with the swap in take_slot; publishes the record. */
    __atomic_store_n(&slot->state, ut_slot_done(sequence), __ATOMIC_RELEASE);
}

/* For 1 to UT_QUICK_SIZE_MAX bytes: moves that overlap, in place of a call. Reads no byte beyond `size`. */
static inline __attribute__((always_inline)) void ut_copy_quickly(uint8_t *to, const uint8_t *from,
                                                                  size_t size)
{
    if (__builtin_expect(size > 32, 1)) {
        memcpy(to, from, 32);
        if (__builtin_expect(size > 64, 0)) {
            memcpy(to + 32, from + 32, 32);
            memcpy(to + size - 64, from + size - 64, 32);
        }
        memcpy(to + size - 32, from + size - 32, 32);
    } else if (size >= 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

static inline __attribute__((always_inline)) void ut_writer_enter(struct ut_writer *writer, uint64_t handle)
{
    __atomic_store_n(&writer->in_flight, ut_stack_pointer(), __ATOMIC_RELAXED);
    /* Pairs with is_in_flight (reclaim.c): the last submit, to whatever other object, is done. */
    __atomic_store_n(&writer->handle, handle, __ATOMIC_RELEASE);
    /* Pairs with fence_all_threads (reclaim.c), which makes this a full fence: the mark precedes the gate. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void ut_writer_leave(struct ut_writer *writer)
{
    /* Pairs with is_in_flight (reclaim.c): the lane is no longer touched. */
    __atomic_store_n(&writer->in_flight, 0, __ATOMIC_RELEASE);
}

/* Where a record went. A record that was dropped has lane id 0. */
struct ut_place {
    uint64_t lane_id;
    uint64_t sequence;
};

/*
 * The slot for a claimed number that is not under the cursor, which it moves there. Null if a signal handler
 * has left the number behind. Keeps errno, as do the two below.
 */
struct ut_slot *ut_lane_advance(struct ut_lane *lane, uint64_t sequence);

/* Writes a record of any length to the caller's own lane. No other submit of this thread may be under way. */
struct ut_place ut_lane_write_own(struct ut_lane *lane, struct ut_record_header record, const void *payload);

/*
 * The same where others may be writing: in a shared lane, or from a signal handler. `noter` is optional, and
 * learns which slot is taken, so that ut_writer_recover can free it.
 */
struct ut_place ut_lane_write_contended(struct ut_lane *lane, struct ut_record_header record,
                                        const void *payload, struct ut_writer *noter);

/* Clears up after a submit that a signal handler has jumped out of. */
void ut_writer_recover(struct ut_writer *writer);

#endif
