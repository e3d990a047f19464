#include "decoder/analysis/diagnose/job.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/analysis/diagnose/restarts.h"

/* Processes that are left out for one reason. */
struct omission {
    size_t process_count;
    struct rank_set ranks;
};

static const char *pair_or_empty(const struct trace_process *process, const char *key)
{
    const char *value = trace_pair(process, key);
    return value ? value : "";
}

/* Launchers count from 0, and some name the attempt only after a restart. */
static const char *attempt_of(const struct trace_process *process)
{
    const char *attempt = pair_or_empty(process, "attempt");
    while (attempt[0] == '0')
        attempt++;
    return attempt;
}

static bool has_roles(const struct job *job, const struct trace_process *process)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        if (role_index_covers(&job->roles, process->lanes.items[i]))
            return true;
    }
    return false;
}

static bool has_rank(const struct trace_process *process)
{
    return process->rank >= 0 && process->rank < RANKS_MAX;
}

static bool list_candidates(struct job *job)
{
    struct diag *diag = job->trace->diag;
    const struct trace_process *rankless = NULL;
    size_t rankless_count = 0;
    for (size_t i = 0; i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        if (!has_roles(job, process))
            continue;
        if (!has_rank(process)) {
            rankless = process;
            rankless_count++;
        } else if (!ARRAY_PUSH(&job->processes, process)) {
            return diag_no_memory(diag);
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

/*
 * Clocks of different hosts may disagree by more than lies between two jobs, so a job that another followed
 * on one host loses to one that none followed. Null for want of memory.
 */
static const char *newest_job(const process_list *processes)
{
    struct table hosts = {.value_size = sizeof(const struct trace_process *)};
    struct table followed = {0};
    bool good = true;
    for (size_t i = 0; good && i < processes->count; i++) {
        const struct trace_process *process = processes->items[i];
        const struct trace_process **latest =
            table_put(&hosts, process->identity.host, strlen(process->identity.host));
        good = latest != NULL;
        if (good && (!*latest || (*latest)->identity.created_ns < process->identity.created_ns))
            *latest = process;
    }
    for (size_t i = 0; good && i < processes->count; i++) {
        const struct trace_process *process = processes->items[i];
        const struct trace_process **latest =
            table_get(&hosts, process->identity.host, strlen(process->identity.host));
        const char *name = pair_or_empty(process, "job");
        if (strcmp(name, pair_or_empty(*latest, "job")) != 0)
            good = table_add(&followed, name, strlen(name)) != TABLE_NONE;
    }
    const struct trace_process *newest = NULL;
    bool newest_is_last = false;
    for (size_t i = 0; good && i < processes->count; i++) {
        const struct trace_process *process = processes->items[i];
        const char *name = pair_or_empty(process, "job");
        const bool is_last = table_find(&followed, name, strlen(name)) == TABLE_NONE;
        if (!newest || is_last > newest_is_last ||
            (is_last == newest_is_last && process->identity.created_ns > newest->identity.created_ns)) {
            newest = process;
            newest_is_last = is_last;
        }
    }
    table_release(&hosts);
    table_release(&followed);
    return newest ? pair_or_empty(newest, "job") : NULL;
}

static bool note_omission(struct table *omissions, const char *key, const struct trace_process *process)
{
    struct omission *omission = table_put(omissions, key, strlen(key));
    if (!omission)
        return false;
    omission->process_count++;
    return ARRAY_PUSH(&omission->ranks, (uint32_t)process->rank);
}

/* Keeps the processes for which `value_of` gives `wanted`. `key` names the identity pair behind it. */
static bool keep_only(struct job *job, const char *key, const char *(*value_of)(const struct trace_process *),
                      const char *wanted, const char *why)
{
    struct table omissions = {.value_size = sizeof(struct omission)};
    bool good = true;
    size_t kept = 0;
    for (size_t i = 0; good && i < job->processes.count; i++) {
        const struct trace_process *process = job->processes.items[i];
        if (strcmp(value_of(process), wanted) == 0)
            job->processes.items[kept++] = process;
        else
            good = note_omission(&omissions, pair_or_empty(process, key), process);
    }
    job->processes.count = kept;
    for (uint32_t i = 0; i < table_count(&omissions); i++) {
        struct omission *omission = table_value(&omissions, i);
        const char *value = table_key(&omissions, i, NULL);
        rank_set_sort(&omission->ranks);
        diag_warning(job->trace->diag, "left out %s %s (%zu process%s, %s): %s", key,
                     *value ? value : "without a name", omission->process_count,
                     omission->process_count == 1 ? "" : "es", RANK_TEXT(&omission->ranks), why);
        free(omission->ranks.items);
    }
    table_release(&omissions);
    return good || diag_no_memory(job->trace->diag);
}

static const char *job_of(const struct trace_process *process)
{
    return pair_or_empty(process, "job");
}

static bool keep_one_job(struct job *job, const char *asked)
{
    const char *name = asked ? asked : newest_job(&job->processes);
    if (!name)
        return diag_no_memory(job->trace->diag);
    if (!keep_only(job, "job", job_of, name,
                   asked ? "another job was asked for" : "another job is newer; --job chooses one"))
        return false;
    if (job->processes.count == 0)
        return diag_error(job->trace->diag, "no dump with roles is of the job '%s'", name);
    job->name = trace_pair(job->processes.items[0], "job");
    return true;
}

static bool keep_newest_attempt(struct job *job)
{
    const struct trace_process *newest = job->processes.items[0];
    for (size_t i = 0; i < job->trace->processes.count; i++) {
        /* A rank that has yet to make its objects also shows that the job was restarted. */
        const struct trace_process *process = job->trace->processes.items[i];
        if (has_rank(process) && strcmp(job_of(process), job_of(newest)) == 0 &&
            strverscmp(attempt_of(process), attempt_of(newest)) > 0)
            newest = process;
    }
    job->attempt = trace_pair(newest, "attempt");
    if (!keep_only(job, "attempt", attempt_of, attempt_of(newest), "a newer attempt has dumps"))
        return false;
    return job->processes.count > 0 ||
           diag_error(job->trace->diag, "%s: attempt %s, the newest, has recorded no struct with roles",
                      trace_newest_dump(newest)->path, job->attempt);
}

static bool is_of_the_attempt(const struct job *job, const struct trace_process *process)
{
    const struct trace_process *chosen = job->processes.items[0];
    return has_rank(process) && strcmp(job_of(process), job_of(chosen)) == 0 &&
           strcmp(attempt_of(process), attempt_of(chosen)) == 0;
}

/* Damage may have cost a dump its objects. It still shows that the rank has a dump. */
static bool add_damaged(struct job *job)
{
    for (size_t i = 0; i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        if (trace_newest_dump(process)->damaged && is_of_the_attempt(job, process) &&
            !has_roles(job, process) && !ARRAY_PUSH(&job->processes, process))
            return diag_no_memory(job->trace->diag);
    }
    return true;
}

static bool warn_of_ranks_without_roles(const struct job *job)
{
    struct rank_set ranks = {0};
    bool good = true;
    for (size_t i = 0; good && i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        if (is_of_the_attempt(job, process) && job_rank(job, (uint32_t)process->rank)->process_count == 0 &&
            !has_roles(job, process))
            good = ARRAY_PUSH(&ranks, (uint32_t)process->rank);
    }
    rank_set_sort(&ranks);
    if (ranks.count > 0)
        diag_warning(job->trace->diag,
                     "left out %s: no object with roles is in the dumps, which may be those of helpers",
                     RANK_TEXT(&ranks));
    free(ranks.items);
    return good || diag_no_memory(job->trace->diag);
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

static bool index_ranks(struct job *job)
{
    job->rank_count = 1;
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct trace_process *process = job->processes.items[i];
        const unsigned long world_size = strtoul(pair_or_empty(process, "world_size"), NULL, 10);
        if (world_size > 0 && world_size <= RANKS_MAX) {
            job->knows_world_size = true;
            if (world_size > job->rank_count)
                job->rank_count = (uint32_t)world_size;
        }
        if (process->rank >= job->rank_count)
            job->rank_count = (uint32_t)process->rank + 1;
    }
    job->ranks = calloc(job->rank_count, sizeof *job->ranks);
    if (!job->ranks)
        return diag_no_memory(job->trace->diag);
    for (size_t i = 0; i < job->processes.count; i++) {
        struct rank *rank = &job->ranks[job->processes.items[i]->rank];
        if (rank->process_count++ == 0)
            rank->first_process = (uint32_t)i;
    }
    return true;
}

bool job_choose(struct job *job, struct trace *trace, const char *name)
{
    *job = (struct job){.trace = trace};
    if (!role_index_build(&job->roles, trace, trace->diag))
        return false;
    if (!job->roles.has_any)
        return diag_error(trace->diag, "%s%s: no struct has fields with the roles group, sequence and phase",
                          trace->dumps.items[0]->path, trace->dumps.count > 1 ? " and the others" : "");
    if (!list_candidates(job) || !keep_one_job(job, name) || !keep_newest_attempt(job) || !add_damaged(job))
        return false;
    ARRAY_SORT(&job->processes, compare_processes);
    job->coverage = calloc(trace->processes.count, sizeof *job->coverage);
    job->lane_ends = calloc(trace->lanes.count, sizeof *job->lane_ends);
    if (!job->coverage || !job->lane_ends)
        return diag_no_memory(trace->diag);
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct trace_process *process = job->processes.items[i];
        if (!coverage_start(&job->coverage[process->number], process, &job->roles))
            return diag_no_memory(trace->diag);
    }
    return restarts_leave_out(job) && index_ranks(job) && warn_of_ranks_without_roles(job);
}

void job_release(struct job *job)
{
    role_index_release(&job->roles);
    free(job->processes.items);
    free(job->ranks);
    free(job->coverage);
    free(job->lane_ends);
}

const struct trace_process *job_main_process(const struct job *job, uint32_t rank)
{
    const struct trace_process *best = NULL;
    int best_standing = 0;
    for (uint32_t i = 0; i < job_rank(job, rank)->process_count; i++) {
        const struct trace_process *process = job_processes_of(job, rank)[i];
        const struct coverage *coverage = &job->coverage[process->number];
        const int standing = coverage->shares_a_group ? 2 : !coverage->is_forked;
        if (standing > best_standing) {
            best = process;
            best_standing = standing;
        }
    }
    return best;
}
