/* Finds the processes that newer ones have replaced. */
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/diagnose/steps.h"
#include "schema/checksum.h"

/* What the ranks with several processes tell. */
struct restarts {
    struct job *job;
    bool *is_replaced;          /* By place in the job's list. */
    bool *is_replacement;       /* Likewise. */
    int64_t last_old_start_ns;  /* Over the replaced processes. */
    int64_t first_new_start_ns; /* Over those that replace them. */
    size_t restarted_rank_count;
    size_t rank_count;
};

/* The groups that one process has steps in. */
struct activity {
    struct table groups;
    int64_t last_ns;
};

static bool note_step(void *context, const struct step *step)
{
    struct activity *activity = context;
    const uint64_t group =
        step->group_text.bytes ? ut_hash(step->group_text.bytes, step->group_text.size) : step->group_number;
    activity->last_ns = step->record->time_ns;
    return table_add(&activity->groups, &group, sizeof group) != TABLE_NONE;
}

static bool share_a_group(const struct activity *a, const struct activity *b)
{
    for (uint32_t i = 0; i < table_count(&a->groups); i++) {
        if (table_find(&b->groups, table_key(&a->groups, i, NULL), sizeof(uint64_t)) != TABLE_NONE)
            return true;
    }
    return false;
}

/* Whether another process of its rank started it, as one does a data loader. */
static bool is_child(const struct trace_process *const *processes, size_t index)
{
    const struct ut_process *identity = &processes[index]->identity;
    for (size_t i = index; i-- > 0;) {
        if (processes[i]->identity.pid == identity->parent_pid &&
            on_one_host(processes[i], processes[index]) &&
            processes[i]->identity.pid_namespace == identity->pid_namespace)
            return true;
    }
    return false;
}

static void note_replacement(struct restarts *restarts, size_t old, size_t new)
{
    const int64_t old_start_ns = restarts->job->processes.items[old]->identity.created_ns;
    const int64_t new_start_ns = restarts->job->processes.items[new]->identity.created_ns;
    restarts->is_replaced[old] = restarts->is_replacement[new] = true;
    restarts->last_old_start_ns = MAX(restarts->last_old_start_ns, old_start_ns);
    restarts->first_new_start_ns = MIN(restarts->first_new_start_ns, new_start_ns);
}

/* The newest process with steps that is no child replaces those that were done in its groups before it began.
 */
static bool examine_rank(struct restarts *restarts, size_t first, size_t count)
{
    const struct trace_process *const *processes = restarts->job->processes.items + first;
    struct activity newest = {0};
    size_t newest_index = count;
    bool good = true, restarted = false;
    for (size_t i = count; good && i-- > 0;) {
        if (newest_index == count && (i == 0 || is_child(processes, i)))
            continue;
        struct activity activity = {0};
        good = steps_walk_process(restarts->job, processes[i], note_step, &activity);
        if (newest_index == count && table_count(&activity.groups) > 0) {
            newest = activity;
            newest_index = i;
            continue;
        }
        if (newest_index < count && share_a_group(&activity, &newest) &&
            (!on_one_host(processes[i], processes[newest_index]) ||
             activity.last_ns < processes[newest_index]->identity.created_ns)) {
            note_replacement(restarts, first + i, first + newest_index);
            restarted = true;
        }
        table_release(&activity.groups);
    }
    table_release(&newest.groups);
    restarts->restarted_rank_count += restarted;
    return good;
}

/*
 * An old process whose successor has no dump must go too, or it would pass for a rank that is behind. It is
 * one that began nearer to the old run than to the new. Where few ranks were restarted, the others may have
 * run on.
 */
static bool is_of_an_earlier_run(const struct restarts *restarts, size_t index)
{
    if (restarts->is_replaced[index] || restarts->is_replacement[index])
        return restarts->is_replaced[index];
    const struct trace_process *process = restarts->job->processes.items[index];
    const int64_t start_ns = process->identity.created_ns;
    if (start_ns > restarts->last_old_start_ns &&
        start_ns > restarts->last_old_start_ns / 2 + restarts->first_new_start_ns / 2)
        return false;
    if (2 * restarts->restarted_rank_count >= restarts->rank_count)
        return true;
    for (size_t i = 0; i < process->lanes.count; i++) {
        const struct ut_lane_counts *counts = &process->lanes.items[i]->counts;
        if (counts->kept > 0 &&
            clock_map_real_ns(&process->clock, counts->newest_counter) >= restarts->first_new_start_ns)
            return false;
    }
    return true;
}

static bool leave_out(const struct restarts *restarts)
{
    process_list *processes = &restarts->job->processes;
    struct rank_set ranks = {0};
    size_t kept = 0;
    bool good = true;
    for (size_t i = 0; good && i < processes->count; i++) {
        if (is_of_an_earlier_run(restarts, i))
            good = ARRAY_PUSH(&ranks, (uint32_t)processes->items[i]->rank);
        else
            processes->items[kept++] = processes->items[i];
    }
    const size_t count = ranks.count;
    rank_set_sort(&ranks);
    if (good)
        diag_warning(restarts->job->trace->diag,
                     "left out an earlier run (%zu process%s, %s): newer processes claim the same ranks",
                     count, count == 1 ? "" : "es", RANK_TEXT(&ranks));
    processes->count = kept;
    free(ranks.items);
    return good;
}

bool restarts_leave_out(struct job *job)
{
    const process_list *processes = &job->processes;
    bool *marks = calloc(processes->count, 2 * sizeof *marks);
    if (!marks)
        return false;
    struct restarts restarts = {
        .job = job,
        .is_replaced = marks,
        .is_replacement = marks + processes->count,
        .last_old_start_ns = INT64_MIN,
        .first_new_start_ns = INT64_MAX,
    };
    bool good = true;
    for (size_t first = 0, end; good && first < processes->count; first = end) {
        for (end = first + 1;
             end < processes->count && processes->items[end]->rank == processes->items[first]->rank;)
            end++;
        restarts.rank_count++;
        good = !process_has_rank(processes->items[first]) || examine_rank(&restarts, first, end - first);
    }
    good = good && (restarts.restarted_rank_count == 0 || leave_out(&restarts));
    free(marks);
    return good;
}
