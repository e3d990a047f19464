/*
 * How the runtime learns that it is in a new process. The kernel zeroes one page of ours in every child, so
 * the child's first call finds out, be it from a fork handler that runs before ours, or after _Fork or a raw
 * clone.
 *
 * No lock is held across a fork: a host's fork handler could wait for a thread that waits for it. So every
 * table is changed by stores in an order that leaves it usable, whichever of them the child is the last to
 * see.
 */
#ifndef UTRACE_RUNTIME_PROCESS_FORKS_H
#define UTRACE_RUNTIME_PROCESS_FORKS_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#define UT_PAGE_SIZE_MAX 4096
#else
#define UT_PAGE_SIZE_MAX 65536
#endif

enum ut_settling {
    UT_UNSETTLED,
    UT_SETTLING,
    UT_SETTLED,
};

/* What belongs to this process alone. */
struct ut_life {
    /* A load waits for a recent store at the same offset of any page, and writers start at multiples of 128.
     */
    _Alignas(UT_PAGE_SIZE_MAX) char unaliased[0x940];
    /* See static_tls.h. 0 keeps submits off the inlined path, and so away from the parent's lanes. */
    intptr_t writer_offset;
    uint32_t settling; /* enum ut_settling */
    uint32_t pid;
    uint32_t generation; /* One more than the parent's. */
    struct ut_ring *ring;
    int64_t ring_due_ns; /* While a thread makes the ring: when others stop waiting for it. */
};

extern struct ut_life ut_life __attribute__((visibility("hidden")));

void ut_settle_slowly(void) __attribute__((cold));

/* In a new process, lets go of what was the parent's. Comes before any use of tables. Async-signal-safe. */
static inline void ut_settle(void)
{
    /* Pairs with the store in ut_settle_slowly: the tables are this process's. */
    if (__builtin_expect(__atomic_load_n(&ut_life.settling, __ATOMIC_ACQUIRE) != UT_SETTLED, 0))
        ut_settle_slowly();
}

/*
 * These go round a use of the loader's list of modules, whose lock would stay taken in a child. False, with
 * nothing to end, if a fork is under way or has been.
 */
bool ut_loader_use_begin(void);
void ut_loader_use_end(void);

#endif
