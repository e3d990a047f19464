/* The operations that ranks wait in, and who each is waiting for: a graph from wait to rank to wait. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_WAITS_H
#define UTRACE_ANALYSIS_DIAGNOSE_WAITS_H

#include "decoder/analysis/diagnose/last_records.h"
#include "decoder/analysis/diagnose/tally.h"

/* Ordered by how much each tells. */
enum verdict {
    VERDICT_HEALTHY,
    VERDICT_STUCK,
    VERDICT_UNDECIDED,
    VERDICT_BEHIND,
    VERDICT_MISMATCH,
};

/* Why a rank is a suspect, the most telling first. */
enum reason {
    REASON_DIED,
    REASON_STOPPED,
    REASON_MISMATCH,
    REASON_NOT_STARTED,
    REASON_SKIPPED,
    REASON_OUT_OF_ORDER,
    REASON_NEVER_ISSUED,
    REASON_BEHIND_OR_WAITING, /* The same, but it may be in an earlier operation whose end is not recorded. */
    REASON_IDLE,
};

#define NO_WAIT UINT32_MAX

/* Ranks that agree on the match fields. */
struct camp {
    struct rank_set ranks;
    const struct roles *roles;
    struct record *record; /* Of the first. */
};

/* The two ends of one share of a collective give it different sizes. */
struct size_dispute {
    uint32_t sender;
    uint32_t receiver;
    uint64_t sent;
    uint64_t expected;
};

/* On a cycle: `ranks` wait in `wait`, and hold up the wait of the hop before. */
struct hop {
    uint32_t wait;
    struct rank_set ranks;
};

/* A way from one wait to another. */
struct link {
    uint32_t wait;
    uint32_t rank;    /* That is needed in the one and waits in the other; NO_PEER for an earlier mismatch. */
    bool is_absent;   /* It never issued the one. Otherwise it has only not started it. */
    bool has_started; /* The other. */
    bool is_dispensable; /* The rank may go on without the other, or have it already. */
};

struct wait {
    const struct strand *strand;
    uint64_t sequence;
    enum verdict verdict;
    bool is_over;             /* A mismatch in an operation that nobody waits in. */
    struct rank_set suspects; /* Those that it blames itself, without following links. */
    enum reason reason;       /* If it has any. */
    struct rank_set unseen;   /* It needs them, and they are in a call whose partners are not recorded. */
    int64_t waited_ns;        /* These two as in its tally. */
    int64_t usual_wait_ns;
    ARRAY_OF(struct link) links;
    ARRAY_OF(struct size_dispute) sizes;
    ARRAY_OF(struct camp) camps; /* Largest first. */

    /* Set by causes_find. */
    ARRAY_OF(struct hop) cycle; /* In one wait of each deadlock. */
    uint32_t root;              /* The nearest wait that blames someone, or else one that leads no further. */
    uint32_t depth;             /* Links to the root. */
    bool leads_to_suspects;
    bool leads_to_several; /* More waits than the root blame someone. */
};

/* A strand that has more waits than were listed, and the last that was. */
struct strand_rest {
    const struct strand *strand;
    uint32_t last_wait;
};

struct waits {
    struct ledger *ledger;
    struct tally tally; /* The one that all stages and outputs use. */
    ARRAY_OF(struct strand_rest) rests;
    ARRAY_OF(struct wait) list; /* In the order of the groups and their strands. */
};

void waits_release(struct waits *waits);

/* Valid until the next call. Null for want of memory. */
static inline const struct tally *wait_tally(struct waits *waits, const struct wait *wait)
{
    return tally_take(&waits->tally, wait->strand, wait->sequence) ? &waits->tally : NULL;
}

#endif
