/* Where each member stands on one operation. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_TALLY_H
#define UTRACE_ANALYSIS_DIAGNOSE_TALLY_H

#include "decoder/analysis/diagnose/ledger.h"

/* What the dumps leave open about groups whose members were not declared. */
struct outsiders {
    struct rank_set by_gap[GAPS]; /* Ranks that could be in any group without showing it. */
    struct rank_set silent;       /* They recorded no operation, and lost none. */
    struct rank_set wrapped;      /* They show other groups, and have lost records. */
};

/* It can be taken again and again. A member is in one set only, but for `stopped` and `failed`. */
struct tally {
    const struct ledger *ledger;
    struct outsiders outsiders;

    const struct strand *strand;
    uint64_t sequence;
    struct rank_set present[PROGRESS_ABSENT]; /* Those that issued it, by enum progress. */
    struct rank_set behind;                   /* They never issued it. */
    struct rank_set skipped;                  /* They never issued it, but a later one. */
    struct rank_set unknown[GAPS];            /* They may have issued it, by enum gap. */
    struct rank_set stopped;                  /* Those that wait in it, and whose process was stopped. */
    struct rank_set failed;
    int64_t waited_ns;     /* The longest of those that wait in it, or NO_TIME. */
    int64_t usual_wait_ns; /* The longest pause that they have had before. */
    bool pairs_by_order;   /* The two ends of a message give it different numbers. */
    bool doubts[GAPS];     /* Why records of its end may be lost. */
};

/* These are false for want of memory. */
bool tally_start(struct tally *tally, const struct ledger *ledger);
bool tally_take(struct tally *tally, const struct strand *strand, uint64_t sequence);
void tally_release(struct tally *tally);

/* Replaces `missing` with the ranks that are, or may be, members and have no dump. */
bool tally_missing(const struct tally *tally, const struct group *group, struct rank_set *missing);

/* Replaces `ranks` with those whose progress is from `first` to `last`. */
bool tally_list(const struct tally *tally, enum progress first, enum progress last, struct rank_set *ranks);

static inline size_t tally_count(const struct tally *tally, enum progress first, enum progress last)
{
    size_t count = 0;
    for (enum progress progress = first; progress <= last; progress++)
        count += tally->present[progress].count;
    return count;
}

static inline size_t tally_waiting(const struct tally *tally)
{
    return tally_count(tally, PROGRESS_STARTED, PROGRESS_QUEUED);
}

static inline size_t tally_absent(const struct tally *tally)
{
    return tally->behind.count + tally->skipped.count;
}

size_t tally_unknown(const struct tally *tally);

#endif
