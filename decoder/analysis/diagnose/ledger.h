/* What every rank did on every strand, small enough to hold for a whole job. Ranks are read one at a time. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_LEDGER_H
#define UTRACE_ANALYSIS_DIAGNOSE_LEDGER_H

#include "decoder/analysis/diagnose/groups.h"

enum progress {
    PROGRESS_FINISHED,
    /* The rank waits in it, or did until it failed. */
    PROGRESS_STARTED,
    PROGRESS_ISSUED,
    PROGRESS_WATCHED, /* It polls for it, or waits for any one of several. */
    PROGRESS_QUEUED, /* Its end is not recorded. A tally has it only while the operation cannot have ended. */
    /* It may be waiting in it. */
    PROGRESS_DOUBTFUL, /* Not seen to finish, but that record may be lost. */
    PROGRESS_PASSED,   /* The same, and the rank has since finished operations that it issued later. */
    /* It does not wait in it. */
    PROGRESS_ABANDONED, /* It failed, and the rank has since finished others. */
    PROGRESS_POSTED,
    PROGRESS_ABSENT,
};

static inline bool progress_is_wait(enum progress progress)
{
    return progress >= PROGRESS_STARTED && progress <= PROGRESS_QUEUED;
}

/* The operations first, first + stride, and so on, which all got equally far. */
struct run {
    uint64_t first;
    uint32_t count;
    uint16_t stride;
    uint8_t progress; /* enum progress */
    bool has_failed;
};

static inline uint64_t run_last(const struct run *run)
{
    return run->first + (uint64_t)(run->count - 1) * run->stride;
}

/* One rank on one strand. */
struct part {
    struct coverage *coverage; /* Of its process. */
    union {
        size_t first_run; /* In ledger.runs, while that grows. */
        const struct run *runs;
    };
    /* With `is_anchored`: no step was lost after this operation was issued, so none of a higher one. */
    uint64_t anchor;
    int64_t mark_ns;   /* When its newest finished operation ended or, with none, when its last was issued. */
    int64_t waited_ns; /* In its oldest unfinished operation that is more than posted, or NO_TIME. */
    uint32_t rank;
    uint32_t run_count;  /* At least 1. */
    uint32_t signature;  /* Of the issue of its oldest unfinished operation. */
    uint8_t side;        /* enum side */
    uint8_t first_stage; /* enum stage */
    uint8_t gap;         /* enum gap; GAPS if nothing is lost. */
    bool is_anchored;
};

struct ledger {
    struct job *job;
    struct groups groups;
    ARRAY_OF(struct run) runs;
    struct table signatures; /* Only while ranks are read. */
};

/* False after an error; release it in either case. */
bool ledger_read(struct ledger *ledger, struct job *job);
void ledger_release(struct ledger *ledger);

/* Null if the rank has no step on that side of the strand. */
const struct part *strand_part(const struct strand *strand, uint32_t rank, enum side side);
bool strand_is_disputed(const struct strand *strand, uint64_t sequence);

/* The first number above `sequence` that the part has. False if there is none. */
bool part_next(const struct part *part, uint64_t sequence, uint64_t *next);

/* The part's newest finished run or its oldest unfinished one, or null. */
const struct run *part_find_run(const struct part *part, bool finished);
const struct run *part_run_of(const struct part *part, uint64_t sequence);
enum progress part_progress(const struct part *part, uint64_t sequence);

static inline uint64_t part_last(const struct part *part)
{
    return run_last(part->runs + part->run_count - 1);
}

#endif
