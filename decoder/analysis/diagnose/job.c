#include "decoder/analysis/diagnose/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool process_has_roles(const struct role_index *roles, const struct trace_process *process)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        if (role_index_covers(roles, process->lanes.items[i], false))
            return true;
    }
    return false;
}

static bool list_candidates(struct job *job)
{
    struct diag *diag = job->trace->diag;
    const struct trace_process *rankless = NULL;
    size_t rankless_count = 0;
    for (size_t i = 0; i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        if (!process_has_roles(&job->roles, process))
            continue;
        if (!process_has_rank(process) && !process_has_joined(process)) {
            rankless = process;
            rankless_count++;
        } else if (!ARRAY_PUSH(&job->processes, process)) {
            return false;
        }
    }
    if (rankless && job->processes.count == 0)
        return diag_error(diag,
                          "%s: no process has a rank from 0 to %d; run each with RANK=N or "
                          "UTRACE_IDENTITY=rank=N, or call UtraceSetIdentity",
                          trace_newest_dump(rankless)->path, RANKS_MAX - 1);
    if (rankless)
        diag_warning(diag, "left out %zu process%s with no rank from 0 to %d, such as that of %s",
                     rankless_count, rankless_count == 1 ? "" : "es", RANKS_MAX - 1,
                     trace_newest_dump(rankless)->path);
    return true;
}

static bool is_of_the_attempt(const struct job *job, const struct trace_process *process)
{
    return process_has_rank(process) && attempts_are_equal(process, job->processes.items[0]);
}

/* Damage may have cost a dump its objects. It still shows that the rank has a dump. */
static bool add_damaged(struct job *job)
{
    for (size_t i = 0; i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        if (trace_newest_dump(process)->damaged && is_of_the_attempt(job, process) &&
            !process_has_roles(&job->roles, process) && !ARRAY_PUSH(&job->processes, process))
            return false;
    }
    return true;
}

static bool warn_of_ranks_without_roles(const struct job *job)
{
    struct rank_set ranks = {0};
    bool good = true;
    for (size_t i = 0; good && !job->rosters.renumbers && i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        if (is_of_the_attempt(job, process) && job_rank(job, (uint32_t)process->rank)->process_count == 0 &&
            !process_has_roles(&job->roles, process))
            good = ARRAY_PUSH(&ranks, (uint32_t)process->rank);
    }
    rank_set_sort(&ranks);
    if (ranks.count > 0)
        diag_warning(job->trace->diag,
                     "left out %s: no object with roles is in the dumps, which may be those of helpers",
                     RANK_TEXT(&ranks));
    free(ranks.items);
    return good;
}

static int compare_processes(const void *a, const void *b)
{
    const struct trace_process *first = *(const struct trace_process *const *)a;
    const struct trace_process *second = *(const struct trace_process *const *)b;
    if (first->rank != second->rank)
        return COMPARE(first->rank, second->rank);
    if (first->identity.created_ns != second->identity.created_ns)
        return COMPARE(first->identity.created_ns, second->identity.created_ns);
    return COMPARE(first->number, second->number);
}

static int compare_seats(const void *a, const void *b)
{
    const struct seat *first = a, *second = b;
    return first->rank != second->rank ? COMPARE(first->rank, second->rank)
                                       : compare_processes(&first->process, &second->process);
}

static void count_ranks(struct job *job, const seat_list *seats)
{
    job->rank_count = job->rosters.largest_size;
    job->knows_world_size = job->rosters.renumbers;
    for (size_t i = 0; i < seats->count; i++) {
        const char *text = job->rosters.renumbers ? NULL : trace_pair(seats->items[i].process, "world_size");
        const unsigned long world_size = text ? strtoul(text, NULL, 10) : 0;
        if (world_size > 0 && world_size <= RANKS_MAX) {
            job->knows_world_size = true;
            job->rank_count = MAX(job->rank_count, (uint32_t)world_size);
        }
        job->rank_count = MAX(job->rank_count, seats->items[i].rank + 1);
    }
}

static bool index_ranks(struct job *job)
{
    seat_list seats = {0};
    bool good = rosters_read(&job->rosters, &job->processes, &seats);
    count_ranks(job, &seats);
    rosters_finish(&job->rosters, job->rank_count);
    ARRAY_SORT(&seats, compare_seats);
    job->ranks = calloc(job->rank_count + 1, sizeof *job->ranks);
    good = good && job->ranks;
    job->processes.count = 0;
    for (size_t i = 0; good && i < seats.count; i++) {
        struct rank *rank = &job->ranks[seats.items[i].rank];
        struct coverage *coverage = &job->coverage[seats.items[i].process->number];
        coverage->lowest_rank = MIN(coverage->lowest_rank, seats.items[i].rank);
        if (rank->process_count++ == 0)
            rank->first_process = (uint32_t)i;
        good = ARRAY_PUSH(&job->processes, seats.items[i].process);
    }
    free(seats.items);
    return good;
}

/* Nothing tells when most dead processes ended. Their host's newest record tells how long they may have run.
 */
static bool start_coverage(struct job *job)
{
    struct table hosts = {.value_size = sizeof(int64_t)};
    bool good = true;
    for (size_t i = 0; good && i < job->processes.count; i++) {
        const struct trace_process *process = job->processes.items[i];
        int64_t *newest_ns = table_put(&hosts, process->identity.host, strlen(process->identity.host));
        good = newest_ns && coverage_start(&job->coverage[process->number], process, &job->roles);
        if (good)
            *newest_ns = MAX(*newest_ns, job->coverage[process->number].seen_ns);
    }
    for (size_t i = 0; good && i < job->processes.count; i++) {
        const struct trace_process *process = job->processes.items[i];
        struct coverage *coverage = &job->coverage[process->number];
        const int64_t *newest_ns = table_get(&hosts, process->identity.host, strlen(process->identity.host));
        coverage->present_ns = coverage->knows_silence ? coverage->seen_ns : *newest_ns;
    }
    table_release(&hosts);
    return good;
}

bool job_choose(struct job *job, const char *name, const char *attempt)
{
    const struct trace *trace = job->trace;
    if (!role_index_build(&job->roles, trace, trace->diag))
        return false;
    if (!job->roles.has_steps)
        return diag_error(trace->diag, "%s%s: no struct has fields with the roles group, sequence and phase",
                          trace->dumps.items[0]->path, trace->dumps.count > 1 ? " and the others" : "");
    if (!list_candidates(job) || !attempts_keep_one(job, name, attempt) || !add_damaged(job))
        return false;
    ARRAY_SORT(&job->processes, compare_processes);
    job->coverage = calloc(trace->processes.count, sizeof *job->coverage);
    job->lanes = calloc(trace->lanes.count, sizeof *job->lanes);
    return job->coverage && job->lanes && start_coverage(job) && restarts_leave_out(job) &&
           index_ranks(job) && warn_of_ranks_without_roles(job);
}

void job_release(struct job *job)
{
    role_index_release(&job->roles);
    rosters_release(&job->rosters);
    free(job->processes.items);
    free(job->ranks);
    free(job->entered.items);
    free(job->coverage);
    free(job->lanes);
}

const struct coverage *job_main_coverage(const struct job *job, uint32_t rank)
{
    const struct coverage *first_unforked = NULL;
    for (uint32_t i = 0; i < job_rank(job, rank)->process_count; i++) {
        const struct coverage *coverage = &job->coverage[job_processes_of(job, rank)[i]->number];
        if (coverage->shares_a_group)
            return coverage;
        if (!first_unforked && !coverage->is_forked)
            first_unforked = coverage;
    }
    return first_unforked;
}
