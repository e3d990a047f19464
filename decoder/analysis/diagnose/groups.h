/* The groups of a job, their members, and their strands. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_GROUPS_H
#define UTRACE_ANALYSIS_DIAGNOSE_GROUPS_H

#include "decoder/analysis/diagnose/job.h"

struct group {
    const char *text; /* What its records call it, or null if they give `number`. */
    uint64_t number;
    const struct column *column;
    const char *name;        /* The declared name of a number, or null. */
    bool is_declared;        /* All its members are known. */
    uint32_t unnamed_count;  /* Members of a joined group whose ranks no dump tells. */
    struct rank_set members; /* Those declared and, once the records are read, those that recorded for it. */
    struct rank_set recorders;
    ARRAY_OF(struct strand *) strands;
};

/* Operations that share one numbering: a group's collectives, or its messages of one sender, receiver and
 * tag. */
struct strand {
    struct group *group;
    bool is_channel;
    uint32_t sender; /* Both only in a channel. NO_PEER stands for any sender. */
    uint32_t receiver;
    uint64_t tag;
    const char *object; /* The name of an object that records it. */

    /* Filled by the ledger. */
    ARRAY_OF(struct part) parts; /* By rank. */
    const struct part *leader;   /* The first with the highest sequence number. */
    enum stage first_stage;      /* The earliest that any rank records. */
    enum stage signature_stage;  /* The earliest whose records have match fields. */
    bool has_starts;             /* Some rank records the phase started. */
    bool has_posts;              /* Some rank tells posting from waiting. */
    bool numbers_repeat;
    ARRAY_OF(uint64_t) disputed; /* Ascending: the sequence numbers of collectives whose signatures differ. */
};

struct groups {
    struct diag *diag;
    struct table declarations; /* Distinct bodies of catalog entries. */
    struct table keys;
    struct table homes; /* Key and rank to group, where one key stands for several groups. */
    struct table strands;
    uint32_t rank_count;
    ARRAY_OF(struct group *) list; /* Only those with records are reported. */
    uint64_t declared_rank_count;
};

/* Takes in the job's declarations. False after an error; release it in either case. */
bool groups_start(struct groups *groups, const struct job *job);
void groups_release(struct groups *groups);

struct strand_key {
    struct group *group;
    uint32_t sender; /* Both are NO_PEER for the collectives. */
    uint32_t receiver;
    uint64_t tag;
};

/* False for want of memory, or after an error. */
bool groups_key(struct groups *groups, const struct step *step, struct strand_key *key);

/* Null if there is none, or for want of memory. */
struct strand *groups_find_strand(const struct groups *groups, const struct strand_key *key);
struct strand *groups_add_strand(struct groups *groups, const struct strand_key *key, const char *object);

/* Once all records are read: completes the members, and sorts groups and strands. False for want of memory.
 */
bool groups_finish(struct groups *groups);

#endif
