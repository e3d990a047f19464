#include "decoder/analysis/diagnose/diagnosis.h"

#include <stdlib.h>

#include "decoder/analysis/diagnose/causes.h"
#include "decoder/analysis/diagnose/early_dumps.h"
#include "decoder/analysis/diagnose/majority.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_HEALTHY] = "healthy", [VERDICT_STUCK] = "stuck",       [VERDICT_UNDECIDED] = "undecided",
        [VERDICT_BEHIND] = "behind",   [VERDICT_MISMATCH] = "mismatch",
    };
    return names[verdict];
}

static bool names_suspects(const struct wait *wait)
{
    return wait->verdict >= VERDICT_BEHIND && wait->leads_to_suspects;
}

/* What blocks the group now comes before a mismatch that it got past, and a cause before its effects. */
static bool tells_more(const struct wait *wait, const struct wait *other)
{
    if (names_suspects(wait) != names_suspects(other))
        return names_suspects(wait);
    if (names_suspects(wait) && wait->is_over != other->is_over)
        return other->is_over && wait->root != other->root;
    if (!names_suspects(wait) && wait->verdict != other->verdict)
        return wait->verdict > other->verdict;
    return wait->depth != other->depth ? wait->depth < other->depth : wait->links.count < other->links.count;
}

static bool list_findings(struct diagnosis *diagnosis)
{
    const struct waits *waits = &diagnosis->waits;
    uint32_t next = 0;
    for (size_t i = 0; i < diagnosis->ledger.groups.list.count; i++) {
        struct finding finding = {.group = diagnosis->ledger.groups.list.items[i], .first_wait = next};
        for (; next < waits->list.count && waits->list.items[next].strand->group == finding.group; next++) {
            if (!finding.wait || tells_more(&waits->list.items[next], finding.wait))
                finding.wait = &waits->list.items[next];
        }
        /* Ranks that are behind only because the group's own older operation hangs are no news. */
        const struct wait *root = finding.wait ? &waits->list.items[finding.wait->root] : NULL;
        if (root && !root->leads_to_suspects && root->strand->group == finding.group)
            finding.wait = root;
        finding.wait_count = next - finding.first_wait;
        finding.verdict = finding.wait ? finding.wait->verdict : VERDICT_HEALTHY;
        if (finding.group->recorders.count > 0 && !ARRAY_PUSH(&diagnosis->findings, finding))
            return false;
    }
    if (diagnosis->findings.count == 0)
        diag_warning(diagnosis->job.trace->diag, "the dumps hold no record of a struct with roles");
    diagnosis->visited_in = calloc(waits->list.count + 1, sizeof *diagnosis->visited_in);
    return diagnosis->visited_in != NULL;
}

struct diagnosis *diagnosis_make(struct trace *trace, const char *job_name)
{
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    if (!diagnosis) {
        diag_no_memory(trace->diag);
        return NULL;
    }
    if (job_choose(&diagnosis->job, trace, job_name) && ledger_read(&diagnosis->ledger, &diagnosis->job) &&
        early_dumps_mark(&diagnosis->ledger) && waits_find(&diagnosis->waits, &diagnosis->ledger) &&
        camps_find(&diagnosis->waits) && causes_find(&diagnosis->waits) &&
        (list_findings(diagnosis) || diag_no_memory(trace->diag)))
        return diagnosis;
    diagnosis_free(diagnosis);
    return NULL;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    waits_release(&diagnosis->waits);
    ledger_release(&diagnosis->ledger);
    job_release(&diagnosis->job);
    free(diagnosis->findings.items);
    free(diagnosis->visited_in);
    free(diagnosis->pending.items);
    free(diagnosis);
}

/* Goes straight to the root where there is only one, so that a thousand groups do not each walk the graph. */
static bool reach(struct diagnosis *diagnosis, uint32_t index)
{
    const struct wait *wait = diagnosis_wait(diagnosis, index);
    if (!wait->leads_to_suspects)
        return true;
    index = wait->leads_to_several ? index : wait->root;
    if (diagnosis->visited_in[index] == diagnosis->search_count)
        return true;
    diagnosis->visited_in[index] = diagnosis->search_count;
    return ARRAY_PUSH(&diagnosis->pending, index);
}

bool finding_suspects(struct diagnosis *diagnosis, const struct finding *finding, struct rank_set *suspects)
{
    suspects->count = diagnosis->pending.count = 0;
    diagnosis->search_count++;
    for (uint32_t i = finding->first_wait; i < finding->first_wait + finding->wait_count; i++) {
        const struct wait *wait = diagnosis_wait(diagnosis, i);
        if (names_suspects(wait) && (!wait->is_over || wait == finding->wait) && !reach(diagnosis, i))
            return false;
    }
    while (diagnosis->pending.count > 0) {
        const struct wait *wait =
            diagnosis_wait(diagnosis, diagnosis->pending.items[--diagnosis->pending.count]);
        if (!rank_set_append(suspects, &wait->suspects))
            return false;
        for (size_t i = 0; wait->leads_to_several && i < wait->links.count; i++) {
            if (!reach(diagnosis, wait->links.items[i].wait))
                return false;
        }
    }
    rank_set_sort(suspects);
    return true;
}

const struct trace_process *suspect_process(const struct diagnosis *diagnosis, const struct wait *wait,
                                            uint32_t rank)
{
    const struct strand *strand = diagnosis_wait(diagnosis, wait->root)->strand;
    const struct part *part = strand_part(strand, rank, rank == strand->sender ? SIDE_SENDER : SIDE_RECEIVER);
    if (part && part->rank == rank)
        return part->process;
    const struct trace_process *process = job_main_process(&diagnosis->job, rank);
    return process ? process : job_processes_of(&diagnosis->job, rank)[0];
}
