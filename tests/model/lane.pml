/*
 * The lane protocol under weak memory ordering, for the model checker spin. docs/architecture.md has the argument.
 *
 * Stores: each thread has a buffer, from which stores to different words reach memory in any order. A release
 * waits for the buffer to drain, and so does an atomic swap of a word that has a store pending.
 * Loads: where a barrier is taken out, the loads on its two sides may run in either order.
 *
 * Scenarios (-DSCENARIO=...):
 *   OWN      a thread laps its own lane while a reader copies
 *   SHARED   two threads lap one slot, either of which may be preempted at any point
 *   HANDOVER the object is destroyed and its lane's memory reused while its thread submits and a reader copies
 * Each -DNO_... takes one safeguard out, and lane.sh requires that spin then finds a violation.
 */
#define OWN 1
#define SHARED 2
#define HANDOVER 3

/* The words of memory. The lane has one slot, so that every record laps the one before. */
#define STATE 0
#define FIRST 1  /* Two words of a record, each holding its sequence number plus one. */
#define SECOND 2
#define MARK 3   /* The writer's in-flight mark. */
#define GATE 4   /* 1 once the object is destroyed. */
#define EXTENT 5 /* 1 once the memory is claimed. */
#define WORDS 6

#define BUSY(n) (2 * (n) + 1)
#define DONE(n) (2 * (n) + 2)
#define FOREIGN 99

byte memory[WORDS];
byte claimed;
bool handed_over;

/* A pending store holds its value plus one. A later store to the word replaces it, as a real buffer may. */
byte pending[2 * WORDS];
#define PENDING(thread, word) pending[(thread) * WORDS + (word)]
#define DRAINED(t) (PENDING(t, 0) + PENDING(t, 1) + PENDING(t, 2) + PENDING(t, 3) + PENDING(t, 4) + PENDING(t, 5) == 0)
#define SEEN(t, word) (PENDING(t, word) > 0 -> PENDING(t, word) - 1 : memory[word])

inline store(thread, word, value) {
    PENDING(thread, word) = value + 1
}

#define COMMIT(t, word) d_step { PENDING(t, word) > 0 -> \
    assert(!(handed_over && t == 0 && word <= SECOND)); \
    memory[word] = PENDING(t, word) - 1; PENDING(t, word) = 0 }

active proctype buffers() {
end:
    do
    :: COMMIT(0, 0) :: COMMIT(0, 1) :: COMMIT(0, 2) :: COMMIT(0, 3) :: COMMIT(0, 4) :: COMMIT(0, 5)
    :: COMMIT(1, 0) :: COMMIT(1, 1) :: COMMIT(1, 2) :: COMMIT(1, 3) :: COMMIT(1, 4) :: COMMIT(1, 5)
    od
}

/* From the fence in ut_slot_open or take_slot to ut_slot_close. */
inline fill_slot(thread, n) {
#ifndef NO_OPEN_FENCE
    DRAINED(thread);
#endif
    store(thread, FIRST, n + 1);
    store(thread, SECOND, n + 1);
#ifndef NO_CLOSE_RELEASE
    DRAINED(thread);
#endif
    store(thread, STATE, DONE(n))
}

#if SCENARIO == SHARED

/* try_write */
active [2] proctype writer() {
    byte thread = _pid - 1, n, left = 2;
    bool taken;
    do
    :: left == 0 -> break
    :: left > 0 ->
        left--;
        d_step { n = claimed; claimed++ }
        d_step {
            PENDING(thread, STATE) == 0 ->
#ifdef NO_EXCLUSIVE_SLOT
            taken = true;
#else
            taken = memory[STATE] % 2 == 0 && memory[STATE] < BUSY(n);
#endif
            memory[STATE] = (taken -> BUSY(n) : memory[STATE])
        }
        if
        :: taken -> fill_slot(thread, n)
        :: else
        fi
    od
}

#else

/* submit_as */
active proctype writer() {
    byte n;
    do
    :: n == 3 -> break
    :: n < 3 ->
        store(0, MARK, 1);
        if
        :: SEEN(0, GATE) == 0 -> store(0, STATE, BUSY(n)); fill_slot(0, n)
        :: else
        fi;
#ifndef NO_LEAVE_RELEASE
        DRAINED(0);
#endif
        store(0, MARK, 0);
        n++
    od
}

#endif

#if SCENARIO == HANDOVER

/* ut_object_remove, then can_reclaim and take_run */
active proctype successor() {
    store(1, GATE, 1);
    DRAINED(1);
#ifndef NO_MEMBARRIER
    DRAINED(0);
#endif
    if
    :: memory[MARK] == 0 ->
        handed_over = true;
        store(1, EXTENT, 1);
#ifndef NO_CLAIM_FENCE
        DRAINED(1);
#endif
        store(1, FIRST, FOREIGN);
        store(1, SECOND, FOREIGN)
    :: else
    fi
}

#endif

/* fill_batch and copy_slot, then ut_ring_view_still_lane */
active proctype reader() {
    byte before, first, second, after, extent;
    bool has_before, has_first, has_second, has_after, has_extent;
#ifdef NO_STATE_ACQUIRE
#define MAY_COPY true
#else
#define MAY_COPY has_before
#endif
#ifdef NO_COPY_FENCE
#define MAY_CHECK has_before
#else
#define MAY_CHECK (has_before && has_first && has_second)
#endif
#ifdef NO_EXTENT_FENCE
#define MAY_CHECK_EXTENT true
#else
#define MAY_CHECK_EXTENT (has_first && has_second)
#endif
    do
    :: d_step { !has_before -> before = memory[STATE]; has_before = true }
    :: d_step { !has_first && MAY_COPY -> first = memory[FIRST]; has_first = true }
    :: d_step { !has_second && MAY_COPY -> second = memory[SECOND]; has_second = true }
    :: d_step { !has_after && MAY_CHECK -> after = memory[STATE]; has_after = true }
    :: d_step { !has_extent && MAY_CHECK_EXTENT -> extent = memory[EXTENT]; has_extent = true }
    :: has_before && has_first && has_second && has_after && has_extent -> break
    od;
    if
    :: before > 0 && before % 2 == 0 && after == before && extent == 0 ->
        assert(first == before / 2 && second == before / 2);
#ifdef NO_RECORD_KEPT /* Shows that the line above is reached. */
        assert(false)
#endif
    :: else
    fi
}
