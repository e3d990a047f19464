/* Finds the call that a rank made for an operation, or made last, and where in its program that was. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_CALLS_H
#define UTRACE_ANALYSIS_DIAGNOSE_CALLS_H

#include "decoder/analysis/diagnose/diagnosis.h"

/* Zero-initialise it. It can be filled again and again. */
struct call {
    const struct roles *roles; /* Null if no record was found. */
    struct record record;      /* Of its issue, if that is not lost. */
    char *site; /* Recorded text, or null: a line for the call site, and one for each caller. */
    bool is_of_the_operation;
    ARRAY_OF(uint8_t) payload;
};

/*
 * Reads the rank again. With no strand, or no record of that operation, it is the rank's newest call. False
 * after an error.
 */
bool call_find(struct call *call, struct diagnosis *diagnosis, uint32_t rank, const struct strand *strand,
               uint64_t sequence);

/* The call in which the first of the ranks waits that are no suspects, and that rank or NO_PEER. */
bool call_find_waiting(struct call *call, struct diagnosis *diagnosis, const struct wait *wait,
                       uint32_t *rank);

void call_release(struct call *call);

#endif
