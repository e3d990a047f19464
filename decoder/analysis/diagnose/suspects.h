/* What is known of a suspect: why it is one, how it is, and where in its program. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_SUSPECTS_H
#define UTRACE_ANALYSIS_DIAGNOSE_SUSPECTS_H

#include "decoder/analysis/diagnose/diagnosis.h"

enum state {
    STATE_SLOW,
    STATE_HUNG,
    STATE_STOPPED,
    STATE_DEAD,
};

struct suspect {
    const struct trace_process *process;
    const struct wait *wait; /* That blames it. */
    enum reason reason;
    enum state state;
    int64_t silent_ns;    /* Or NO_TIME, if nothing tells when it died. */
    int64_t usual_gap_ns; /* Its longest earlier pause. */
};

/* Fills the diagnosis's `blamed_in` . False for want of memory. */
bool suspects_index(struct diagnosis *diagnosis);

/* Some wait must blame the rank. */
struct suspect suspect_describe(const struct diagnosis *diagnosis, uint32_t rank);

/* Whether the wait has suspects of its own, and all are only slow. */
bool wait_is_slow(const struct diagnosis *diagnosis, const struct wait *wait);

/* Of a rank's processes, the one with records in the wait's group. */
const struct trace_process *rank_process(const struct diagnosis *diagnosis, const struct wait *wait,
                                         uint32_t rank);

const char *reason_name(enum reason reason);

#endif
