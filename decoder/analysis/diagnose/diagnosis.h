/* One verdict for each group of a job. docs/diagnose.md gives the rules. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_DIAGNOSIS_H
#define UTRACE_ANALYSIS_DIAGNOSE_DIAGNOSIS_H

#include "decoder/analysis/diagnose/waits.h"

struct finding {
    const struct group *group;
    enum verdict verdict;
    const struct wait *wait; /* What the verdict is about; null if healthy. */
    uint32_t first_wait;     /* All of the group's. */
    uint32_t wait_count;
};

struct diagnosis {
    struct job job;
    struct ledger ledger;
    struct waits waits;
    ARRAY_OF(struct finding) findings;

    /* For finding_suspects. */
    uint64_t *visited_in;
    uint64_t search_count;
    ARRAY_OF(uint32_t) pending;
};

/* `job_name` may be null. The trace must outlive the diagnosis. Null after an error. */
struct diagnosis *diagnosis_make(struct trace *trace, const char *job_name);
void diagnosis_free(struct diagnosis *diagnosis);

/* Replaces `suspects` with the ranks at the roots of the group's waits. False for want of memory. */
bool finding_suspects(struct diagnosis *diagnosis, const struct finding *finding, struct rank_set *suspects);

/* Of a suspect's processes, the one with records in the group at fault. */
const struct trace_process *suspect_process(const struct diagnosis *diagnosis, const struct wait *wait,
                                            uint32_t rank);

const char *verdict_name(enum verdict verdict);

static inline const struct wait *diagnosis_wait(const struct diagnosis *diagnosis, uint32_t index)
{
    return &diagnosis->waits.list.items[index];
}

#endif
