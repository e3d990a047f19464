/*
 * One verdict for each group of a job. Throughout this folder a step that is false "after an error" leaves
 * want of memory unreported: the function of diagnose.h that called it reports that, once.
 */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_DIAGNOSIS_H
#define UTRACE_ANALYSIS_DIAGNOSE_DIAGNOSIS_H

#include "decoder/analysis/diagnose/waits.h"
#include "decoder/reader/query/selection.h"
#include "decoder/reader/symbols/call_sites.h"

struct finding {
    const struct group *group;
    enum verdict verdict;
    const struct wait *wait; /* What the verdict is about; null if healthy. */
    uint32_t first_wait;     /* All of the group's. */
    uint32_t wait_count;
};

struct diagnosis {
    uint64_t errors_before;
    struct job job;
    struct ledger ledger;
    struct waits waits;
    ARRAY_OF(struct finding) findings;
    const struct wait **blamed_in; /* By rank: the wait that tells best why it is a suspect, or null. */

    /* For printing. */
    const struct filter *filter;
    struct selection *selection; /* Null with no filter. */
    struct call_sites *sites;
    struct diag silence; /* A call site whose binary is gone is shown as an address, which says enough. */

    /* For finding_suspects. */
    uint64_t *visited_in;
    uint64_t search_count;
    ARRAY_OF(uint32_t) pending;
};

/* Reports want of memory, unless an error or a failed `output`, which may be null, is the cause. */
void diagnosis_fail(const struct diagnosis *diagnosis, const struct output *output);

/* Whether the filter takes the rank, or a member of the group. */
bool diagnosis_shows(const struct diagnosis *diagnosis, uint32_t rank);
bool diagnosis_shows_group(const struct diagnosis *diagnosis, const struct group *group);

/* Replaces `suspects` with the ranks at the roots of the group's waits. False for want of memory. */
bool finding_suspects(struct diagnosis *diagnosis, const struct finding *finding, struct rank_set *suspects);

const char *verdict_name(enum verdict verdict);

static inline const struct wait *diagnosis_wait(const struct diagnosis *diagnosis, uint32_t index)
{
    return &diagnosis->waits.list.items[index];
}

#endif
