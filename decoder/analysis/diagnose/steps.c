#include "decoder/analysis/diagnose/steps.h"

#include <inttypes.h>
#include <stdlib.h>

typedef ARRAY_OF(struct trace_lane *) lane_list;

static bool list_lanes(const struct job *job, const struct trace_process *const *processes, size_t count,
                       lane_list *lanes)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < processes[i]->lanes.count; j++) {
            struct trace_lane *lane = processes[i]->lanes.items[j];
            if (lane->counts.written > 0 && role_index_covers(&job->roles, lane) && !ARRAY_PUSH(lanes, lane))
                return false;
        }
    }
    return true;
}

static void note_unreadable(struct job *job, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    struct coverage *coverage = &job->coverage[process->number];
    if (!job->warned_of_unreadable)
        diag_warning(job->trace->diag,
                     "%s: left out record %" PRIu64 " of object '%s', and any like it: its phase is not 0, 1 "
                     "or 2, or its %u bytes do not hold the roles of struct '%s'",
                     trace_newest_dump(process)->path, record->sequence, record->lane->info.object.name,
                     record->size, record_layout(record)->name);
    job->warned_of_unreadable = true;
    coverage_lose(coverage, record->time_ns + 1, GAP_UNRECORDED);
}

static void note_pace(struct coverage *coverage, int64_t time_ns)
{
    if (time_ns <= coverage->last_step_ns)
        return;
    if (coverage->last_step_ns != NO_TIME && time_ns - coverage->last_step_ns > coverage->longest_pause_ns)
        coverage->longest_pause_ns = time_ns - coverage->last_step_ns;
    coverage->last_step_ns = time_ns;
}

/* A slot that was caught in mid-write at the end of a lane is no loss: its step was yet to be taken. */
static void note_lost_ends(struct job *job, const lane_list *lanes, enum gap gap)
{
    for (size_t i = 0; i < lanes->count; i++) {
        const struct trace_lane *lane = lanes->items[i];
        const uint64_t end = job->lane_ends[lane->number];
        const struct trace_chunk *last =
            lane->chunks.count ? &lane->chunks.items[lane->chunks.count - 1] : NULL;
        if ((lane->counts.written > end && lane->counts.written - end > lane->counts.torn) ||
            (last && last->first_sequence + last->count > end))
            coverage_lose(&job->coverage[lane->process->number], ANY_TIME, gap);
    }
}

static bool walk_lanes(struct job *job, const lane_list *lanes, step_visitor *visit, void *context)
{
    struct diag *diag = job->trace->diag;
    const uint64_t damages = diag->damages, errors = diag->errors;
    struct merge *merge = merge_open(job->trace, lanes->items, lanes->count);
    if (!merge)
        return false;
    const struct ut_layout *layout = NULL;
    const struct roles *roles = NULL;
    for (const struct record *record; (record = merge_next(merge));) {
        job->lane_ends[record->lane->number] = record->sequence + 1;
        if (record->missed > 0)
            coverage_lose(&job->coverage[record->lane->process->number], record->time_ns,
                          diag->damages > damages ? GAP_DAMAGED : GAP_OVERWRITTEN);
        if (record_layout(record) != layout) {
            layout = record_layout(record);
            roles = role_index_find(&job->roles, layout);
        }
        if (!roles)
            continue;
        struct step step;
        if (!step_read(roles, record, job->rank_count, &step)) {
            note_unreadable(job, record);
            continue;
        }
        note_pace(&job->coverage[record->lane->process->number], record->time_ns);
        if (!visit(context, &step)) {
            if (diag->errors == errors)
                diag_no_memory(diag);
            break;
        }
    }
    merge_close(merge);
    note_lost_ends(job, lanes, diag->damages > damages ? GAP_DAMAGED : GAP_OVERWRITTEN);
    return diag->errors == errors;
}

bool steps_walk(struct job *job, const struct trace_process *const *processes, size_t count,
                step_visitor *visit, void *context)
{
    lane_list lanes = {0};
    const bool good = list_lanes(job, processes, count, &lanes)
                          ? lanes.count == 0 || walk_lanes(job, &lanes, visit, context)
                          : diag_no_memory(job->trace->diag);
    free(lanes.items);
    return good;
}
