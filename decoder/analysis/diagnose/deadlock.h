/* Picks a short cycle out of a knot of waits, and the ranks on it that are out of step. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_DEADLOCK_H
#define UTRACE_ANALYSIS_DIAGNOSE_DEADLOCK_H

#include "decoder/analysis/diagnose/waits.h"

/* Waits that all lead to each other. */
struct knot {
    const uint32_t *waits;
    size_t count;
    const uint32_t *names; /* By wait: equal within a knot. */
};

static inline bool knot_has(const struct knot *knot, uint32_t wait)
{
    return knot->names[wait] == knot->names[knot->waits[0]];
}

/* Whether every rank that links its waits has only the one operation in flight. */
bool knot_is_blocking(const struct waits *waits, const struct knot *knot);

/* Whether one of its ranks may be held up only by a wait outside it. */
bool knot_has_a_way_out(const struct waits *waits, const struct knot *knot);

struct deadlock_scratch;

/*
 * Gives one wait of the knot the cycle and the suspects, and returns it, or NO_WAIT for want of memory.
 * `*scratch` starts as null, serves all knots, and is the caller's to free.
 */
uint32_t deadlock_describe(struct waits *waits, const struct knot *knot, struct deadlock_scratch **scratch);

#endif
