/* Chooses one attempt of one job among all that the dumps hold. */
#include "decoder/analysis/diagnose/job.h"

#include <stdlib.h>
#include <string.h>

/* By how much the clocks of two hosts may disagree. */
static const int64_t SKEW_MAX_NS = INT64_C(60000000000);

/* Processes that are left out for one reason. */
struct omission {
    size_t process_count;
    struct rank_set ranks;
};

/* The processes that began last. */
struct latest {
    struct table by_host;
    int64_t start_ns;
};

static const char *pair_or_empty(const struct trace_process *process, const char *key)
{
    const char *value = trace_pair(process, key);
    return value ? value : "";
}

static const char *job_of(const struct trace_process *process)
{
    return pair_or_empty(process, "job");
}

/* Launchers count from 0, and some name the attempt only after a restart. */
static const char *without_zeros(const char *attempt)
{
    return attempt + strspn(attempt, "0");
}

static const char *attempt_of(const struct trace_process *process)
{
    return without_zeros(pair_or_empty(process, "attempt"));
}

bool attempts_are_equal(const struct trace_process *a, const struct trace_process *b)
{
    return strcmp(job_of(a), job_of(b)) == 0 && strcmp(attempt_of(a), attempt_of(b)) == 0;
}

static bool find_latest(struct latest *latest, const process_list *processes)
{
    for (size_t i = 0; i < processes->count; i++) {
        const struct trace_process *process = processes->items[i];
        const struct trace_process **on_host =
            table_put(&latest->by_host, process->identity.host, strlen(process->identity.host));
        if (!on_host)
            return false;
        if (!*on_host || (*on_host)->identity.created_ns < process->identity.created_ns)
            *on_host = process;
        if (process->identity.created_ns > latest->start_ns)
            latest->start_ns = process->identity.created_ns;
    }
    return true;
}

static const struct trace_process *latest_beside(const struct latest *latest,
                                                 const struct trace_process *process)
{
    const struct trace_process **on_host =
        table_get(&latest->by_host, process->identity.host, strlen(process->identity.host));
    return on_host ? *on_host : process;
}

/* An old dump also shows its process alive, but from before the next one began. */
static bool is_live(const struct latest *latest, const struct trace_process *process)
{
    const struct ut_cause *cause = &trace_newest_dump(process)->cause;
    return cause->liveness == UT_LIVENESS_ALIVE &&
           cause->taken_ns >= latest_beside(latest, process)->identity.created_ns &&
           cause->taken_ns >= latest->start_ns - SKEW_MAX_NS;
}

/*
 * A live job goes first. Clocks of different hosts may disagree by more than lies between two jobs, so next
 * comes a job that no other followed on any host. Null for want of memory.
 */
static const char *newest_job(const process_list *processes, const struct latest *latest)
{
    struct table followed = {0};
    bool good = true;
    for (size_t i = 0; good && i < processes->count; i++) {
        const char *name = job_of(processes->items[i]);
        if (strcmp(name, job_of(latest_beside(latest, processes->items[i]))) != 0)
            good = table_add(&followed, name, strlen(name)) != TABLE_NONE;
    }
    const struct trace_process *newest = NULL;
    int newest_standing = 0;
    for (size_t i = 0; good && i < processes->count; i++) {
        const struct trace_process *process = processes->items[i];
        const char *name = job_of(process);
        const int standing =
            2 * is_live(latest, process) + (table_find(&followed, name, strlen(name)) == TABLE_NONE);
        if (!newest || standing > newest_standing ||
            (standing == newest_standing && process->identity.created_ns > newest->identity.created_ns)) {
            newest = process;
            newest_standing = standing;
        }
    }
    table_release(&followed);
    return newest ? job_of(newest) : NULL;
}

static bool note_omission(struct table *omissions, const char *key, const struct trace_process *process)
{
    struct omission *omission = table_put(omissions, key, strlen(key));
    if (!omission)
        return false;
    omission->process_count++;
    return !process_has_rank(process) || ARRAY_PUSH(&omission->ranks, (uint32_t)process->rank);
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
                     omission->process_count == 1 ? "" : "es",
                     omission->ranks.count > 0 ? RANK_TEXT(&omission->ranks) : "no rank", why);
        free(omission->ranks.items);
    }
    table_release(&omissions);
    return good;
}

static bool keep_one_job(struct job *job, const struct latest *latest, const char *asked)
{
    const char *name = asked ? asked : newest_job(&job->processes, latest);
    if (!name ||
        !keep_only(job, "job", job_of, name,
                   asked ? "another job was asked for" : "another job is newer or alive; --job chooses one"))
        return false;
    if (job->processes.count == 0)
        return diag_error(job->trace->diag, "no dump with roles is of the job '%s'", name);
    job->name = trace_pair(job->processes.items[0], "job");
    return true;
}

static const struct trace_process *newest_attempt(const struct job *job, const struct latest *latest)
{
    const struct trace_process *newest = job->processes.items[0];
    for (size_t i = 0; i < job->trace->processes.count; i++) {
        /* A rank that has yet to make its objects also shows that the job was restarted. */
        const struct trace_process *process = job->trace->processes.items[i];
        if (!(process_has_rank(process) || process_has_joined(process)) ||
            strcmp(job_of(process), job_of(newest)) != 0)
            continue;
        const int order = is_live(latest, process) - is_live(latest, newest);
        if (order > 0 || (order == 0 && strverscmp(attempt_of(process), attempt_of(newest)) > 0))
            newest = process;
    }
    return newest;
}

static bool keep_one_attempt(struct job *job, const struct latest *latest, const char *asked)
{
    const struct trace_process *newest = newest_attempt(job, latest);
    if (!keep_only(job, "attempt", attempt_of, asked ? without_zeros(asked) : attempt_of(newest),
                   asked ? "another attempt was asked for"
                         : "another attempt is newer or alive; --attempt chooses one"))
        return false;
    if (job->processes.count == 0 && asked)
        return diag_error(job->trace->diag, "no dump with roles is of the attempt '%s'", asked);
    if (job->processes.count == 0)
        return diag_error(job->trace->diag, "%s: attempt %s, the newest, has recorded no struct with roles",
                          trace_newest_dump(newest)->path, pair_or_empty(newest, "attempt"));
    job->attempt = trace_pair(job->processes.items[0], "attempt");
    return true;
}

bool attempts_keep_one(struct job *job, const char *name, const char *attempt)
{
    struct latest latest = {.by_host = {.value_size = sizeof(const struct trace_process *)}};
    const bool good = find_latest(&latest, &job->processes) && keep_one_job(job, &latest, name) &&
                      keep_one_attempt(job, &latest, attempt);
    table_release(&latest.by_host);
    return good;
}
