#include "decoder/analysis/diagnose/diagnosis.h"

#include <stdlib.h>

#include "decoder/analysis/diagnose/stages.h"
#include "decoder/analysis/diagnose/suspects.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_HEALTHY] = "healthy", [VERDICT_STUCK] = "stuck",       [VERDICT_UNDECIDED] = "undecided",
        [VERDICT_BEHIND] = "behind",   [VERDICT_MISMATCH] = "mismatch",
    };
    return names[verdict];
}

/* An earlier mismatch that a wait leads to is a wait of the same group, and speaks for itself. */
static bool names_suspects(const struct wait *wait)
{
    return wait->leads_to_suspects &&
           (wait->suspects.count > 0 || wait->links.count == 0 || wait->links.items[0].rank != NO_PEER);
}

static bool blames_sender(const struct wait *wait)
{
    return wait->suspects.count > 0 && wait->suspects.items[0] != wait->strand->receiver;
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
    if (wait->depth != other->depth)
        return wait->depth < other->depth;
    if (wait->suspects.count > 0 && other->suspects.count > 0 && wait->reason != other->reason)
        return wait->reason < other->reason;
    /* A send may have ended unseen, and a receive that lacks its send has not. */
    if (blames_sender(wait) != blames_sender(other) && wait->strand->is_channel && other->strand->is_channel)
        return blames_sender(wait);
    if ((wait->unseen.count > 0) != (other->unseen.count > 0))
        return wait->unseen.count > 0;
    return wait->links.count < other->links.count;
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

bool diagnosis_applies(const struct trace *trace)
{
    struct role_index roles;
    bool applies = false;
    const bool has_steps =
        role_index_build(&roles, trace, &(struct diag){0}) ? roles.has_steps : diag_no_memory(trace->diag);
    for (size_t i = 0; has_steps && !applies && i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        applies =
            process_has_roles(&roles, process) && (process_has_rank(process) || process_has_joined(process));
    }
    role_index_release(&roles);
    return applies;
}

static bool prepare_printing(struct diagnosis *diagnosis, const struct trace *trace,
                             const struct diagnosis_options *options)
{
    diagnosis->filter = options->shown;
    diagnosis->sites =
        call_sites_create(options->symbol_dirs, options->symbol_dir_count, &diagnosis->silence);
    if (!diagnosis->sites)
        return false;
    return !options->shown || (diagnosis->selection = selection_open(trace, options->shown));
}

void diagnosis_fail(const struct diagnosis *diagnosis, const struct output *output)
{
    struct diag *diag = diagnosis->job.trace->diag;
    if (diag->errors == diagnosis->errors_before && !(output && output->error != 0))
        diag_no_memory(diag);
}

struct diagnosis *diagnosis_make(struct trace *trace, const struct diagnosis_options *options)
{
    static const struct diagnosis_options defaults;
    options = options ? options : &defaults;
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    if (!diagnosis) {
        diag_no_memory(trace->diag);
        return NULL;
    }
    diagnosis->job.trace = trace;
    diagnosis->errors_before = trace->diag->errors;
    struct waits *waits = &diagnosis->waits;
    if (prepare_printing(diagnosis, trace, options) &&
        job_choose(&diagnosis->job, options->job, options->attempt) &&
        ledger_read(&diagnosis->ledger, &diagnosis->job) && early_dumps_mark(&diagnosis->ledger) &&
        deaths_order(&diagnosis->job) && waits_find(waits, &diagnosis->ledger) && mismatches_blame(waits) &&
        links_find(waits) && stuck_blame(waits) && causes_find(waits) && list_findings(diagnosis) &&
        suspects_index(diagnosis))
        return diagnosis;
    diagnosis_fail(diagnosis, NULL);
    diagnosis_free(diagnosis);
    return NULL;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    selection_free(diagnosis->selection);
    call_sites_free(diagnosis->sites);
    free(diagnosis->blamed_in);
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

bool diagnosis_is_hung(const struct diagnosis *diagnosis, int64_t for_ns)
{
    const struct job *job = &diagnosis->job;
    bool has_waiter = false, has_wait = false, has_entered = false;
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        for (uint32_t i = 0; i < job->ranks[rank].process_count; i++) {
            const struct coverage *coverage = &job->coverage[job_processes_of(job, rank)[i]->number];
            if (coverage->is_dead || coverage->last_step_ns == NO_TIME)
                continue;
            if (coverage->last_progress_ns > coverage->seen_ns - for_ns)
                return false;
            has_waiter |= job->ranks[rank].wait_count > 0;
            has_entered |= rank_set_has(&job->entered, rank);
        }
    }
    for (size_t i = 0; i < diagnosis->waits.list.count; i++)
        has_wait |= diagnosis->waits.list.items[i].waited_ns >= for_ns;
    return has_entered || (has_waiter && has_wait);
}

bool diagnosis_shows(const struct diagnosis *diagnosis, uint32_t rank)
{
    const struct filter *filter = diagnosis->filter;
    bool has_pid = !filter || filter->pids.count == 0;
    for (uint32_t i = 0; !has_pid && i < job_rank(&diagnosis->job, rank)->process_count; i++)
        has_pid = id_set_takes(&filter->pids, job_processes_of(&diagnosis->job, rank)[i]->identity.pid);
    return has_pid && (!filter || id_set_takes(&filter->ranks, rank));
}

bool diagnosis_shows_group(const struct diagnosis *diagnosis, const struct group *group)
{
    for (size_t i = 0; i < group->members.count; i++) {
        if (diagnosis_shows(diagnosis, group->members.items[i]))
            return true;
    }
    return false;
}
