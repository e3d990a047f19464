/* One rank's operations on each strand, with the steps of each operation joined, whichever threads took them.
 */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_HISTORY_H
#define UTRACE_ANALYSIS_DIAGNOSE_HISTORY_H

#include "decoder/analysis/diagnose/groups.h"

#define PHASE_BIT(name) (1U << UT_PHASE_##name)

enum {
    ISSUE_PHASES = PHASE_BIT(ISSUED) | PHASE_BIT(POSTED) | PHASE_BIT(QUEUED),
    END_PHASES = PHASE_BIT(FINISHED) | PHASE_BIT(FAILED) | PHASE_BIT(CANCELLED),
    /* Those of a rank that goes on after an issue, and says when it waits. */
    POST_PHASES = PHASE_BIT(POSTED) | PHASE_BIT(WAITING) | PHASE_BIT(WAITING_ANY) | PHASE_BIT(POLLING),
};

struct operation {
    uint64_t sequence;
    int64_t first_ns; /* Of its oldest and newest steps. */
    int64_t last_ns;
    int64_t since_ns; /* When its device started it, or else when the wait for it began. */
    uint32_t signature;
    uint32_t tid;            /* Of its newest step. */
    uint16_t phases;         /* A bit for each that was seen. A wait that has ended loses its bit. */
    uint8_t signature_stage; /* enum stage */
};

static inline bool operation_has(const struct operation *operation, enum ut_phase phase)
{
    return operation->phases >> phase & 1;
}

static inline enum stage operation_first_stage(const struct operation *operation)
{
    return operation->phases & ISSUE_PHASES  ? STAGE_ISSUE
           : operation->phases & ~END_PHASES ? STAGE_MIDDLE
                                             : STAGE_END;
}

struct stream {
    struct strand_key key;
    struct strand *strand; /* Null if the ledger has none for the key. */
    const char *object;
    enum side side;
    ARRAY_OF(struct operation) operations; /* By sequence number; never empty. */
    struct coverage *coverage;             /* Of the process that took the newest step. */
    uint16_t phases;                       /* Of all its steps. */
    bool has_several_processes;
    bool numbers_repeat;
    bool is_unsorted;
};

struct history {
    struct table streams; /* Private. */
    ARRAY_OF(struct stream *) list;
    bool has_entered; /* It is in a call whose partners are not recorded. */
};

/* False after an error; release it in either case. */
bool history_read(struct history *history, struct job *job, struct groups *groups, uint32_t rank);
void history_release(struct history *history);

/* The first operation whose number is at least `sequence`, or null. */
struct operation *stream_seek(const struct stream *stream, uint64_t sequence);

#endif
