/* The counter that stamps records, and the anchors that tie it to the system's clocks. */
#ifndef UTRACE_RUNTIME_PROCESS_CLOCK_H
#define UTRACE_RUNTIME_PROCESS_CLOCK_H

#include "runtime/system/sys.h"
#include "schema/ring_format.h"

struct ut_clock {
    uint64_t anchor_due; /* The counter value past which a submit publishes an anchor. */
    uint64_t counts_per_ms;
    enum ut_counter_kind kind;
};

extern struct ut_clock ut_clock __attribute__((visibility("hidden")));

/* The CPU's own counter; only for when ut_clock.kind says so. */
static inline uint64_t ut_cpu_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t counter;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(counter));
    return counter;
#else
    return 0;
#endif
}

static inline uint64_t ut_counter(void)
{
    return ut_clock.kind != UT_COUNTER_MONOTONIC ? ut_cpu_counter() : (uint64_t)ut_clock_ns(CLOCK_MONOTONIC);
}

static inline bool ut_anchor_is_due(uint64_t counter)
{
    return counter > __atomic_load_n(&ut_clock.anchor_due, __ATOMIC_RELAXED);
}

/* Chooses the counter, and spins for 200 microseconds to learn its rate. */
void ut_clock_start(void);

/* Gives a new ring its first two anchors. The rest are async-signal-safe, as this is. */
void ut_clock_anchor_ring(struct ut_ring_header *header);

/* Publishes an anchor if one is due and no other thread is at it. */
void ut_clock_refresh(struct ut_ring_header *header);

void ut_clock_after_fork(void);

#endif
