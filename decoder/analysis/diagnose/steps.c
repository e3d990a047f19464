#include "decoder/analysis/diagnose/steps.h"

#include <inttypes.h>
#include <stdlib.h>

typedef ARRAY_OF(struct trace_lane *) lane_list;

struct walk {
    struct job *job;
    uint32_t rank; /* NO_PEER before the job has ranks. */
    bool wants_sizes;
    step_visitor *visit;
    void *context;
    lane_list lanes;
};

static bool list_lanes(struct walk *walk, const struct trace_process *const *processes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < processes[i]->lanes.count; j++) {
            struct trace_lane *lane = processes[i]->lanes.items[j];
            if (lane->counts.written > 0 && role_index_covers(&walk->job->roles, lane, walk->wants_sizes) &&
                !ARRAY_PUSH(&walk->lanes, lane))
                return false;
        }
    }
    return true;
}

static void note_unreadable(struct job *job, struct coverage *coverage, const struct record *record)
{
    if (!job->warned_of_unreadable)
        diag_warning(job->trace->diag,
                     "%s: left out record %" PRIu64 " of object '%s', and any like it: its phase is unknown, "
                     "or its %u bytes do not hold the roles of struct '%s'",
                     trace_newest_dump(coverage->process)->path, record->sequence,
                     record->lane->info.object.name, record->size, record->layout->name);
    job->warned_of_unreadable = true;
    coverage_lose(coverage, record->time_ns + 1, GAP_UNRECORDED);
}

static void note_pace(struct coverage *coverage, const struct step *step)
{
    const int64_t time_ns = step->record->time_ns;
    if (step->phase != UT_PHASE_POLLING && time_ns > coverage->last_progress_ns)
        coverage->last_progress_ns = time_ns;
    if (time_ns <= coverage->last_step_ns)
        return;
    /* Polls are recorded ever more seldom, so the pause before one is not the rank's. */
    if (coverage->last_step_ns != NO_TIME && step->phase != UT_PHASE_POLLING &&
        time_ns - coverage->last_step_ns > coverage->longest_pause_ns)
        coverage->longest_pause_ns = time_ns - coverage->last_step_ns;
    coverage->last_step_ns = time_ns;
}

/*
 * A struct that is described at run time can be in any object of its process. The losses of those that show
 * no step do not count, unless none does.
 */
static bool may_have_lost_steps(const struct job *job, const lane_list *lanes, const struct trace_lane *lane)
{
    bool has_any = false;
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
        if (role_index_find(&job->roles, lane->layouts[type]))
            return true;
    }
    for (size_t i = 0; i < lanes->count; i++) {
        const struct trace_lane *other = lanes->items[i];
        if (other->process != lane->process || !job->lanes[other->number].has_steps)
            continue;
        if (other->info.object.handle == lane->info.object.handle)
            return true;
        has_any = true;
    }
    return !has_any;
}

/* A slot that was caught in mid-write at the end of a lane is no loss: its step was yet to be taken. */
static void note_losses(struct job *job, const lane_list *lanes, enum gap gap)
{
    for (size_t i = 0; i < lanes->count; i++) {
        const struct trace_lane *lane = lanes->items[i];
        const uint64_t end = job->lanes[lane->number].end;
        const struct trace_chunk *last =
            lane->chunks.count ? &lane->chunks.items[lane->chunks.count - 1] : NULL;
        const bool lacks_end =
            (lane->counts.written > end && lane->counts.written - end > lane->counts.torn) ||
            (last && last->first_sequence + last->count > end);
        const int64_t lost_ns = lacks_end ? ANY_TIME : job->lanes[lane->number].lost_ns;
        if (lost_ns != 0 && may_have_lost_steps(job, lanes, lane))
            coverage_lose(&job->coverage[lane->process->number], lost_ns, gap);
    }
}

/* Turns ranks within a joined group into those of the job. False if the step is another rank's. */
static bool place_step(const struct rosters *rosters, struct step *step)
{
    step->roster = rosters_find(rosters, step);
    if (step->roster && step->peer != NO_PEER)
        step->peer = roster_rank(step->roster, step->peer);
    if (!rosters->renumbers)
        return true;
    return step->rank == (step->roster && step->member != NO_PEER ? roster_rank(step->roster, step->member)
                                                                  : step->coverage->lowest_rank);
}

static bool walk_lanes(const struct walk *walk)
{
    struct job *job = walk->job;
    struct diag *diag = job->trace->diag;
    const uint64_t errors_before = diag->errors, damages_before = diag->damages;
    struct merge *merge = merge_open(job->trace, walk->lanes.items, walk->lanes.count);
    if (!merge)
        return false;
    const bool has_rosters = job->rosters.largest_size > 0;
    const struct ut_layout *layout = NULL;
    const struct roles *roles = NULL;
    struct record_view view;
    bool good = true;
    for (const struct record *record; good && (record = merge_next(merge));) {
        struct lane_reading *lane = &job->lanes[record->lane_number];
        const uint32_t slot_size = record->lane->info.object.payload_size;
        lane->end = record->sequence + 1 +
                    (record->size > slot_size && slot_size ? (record->size - 1) / slot_size : 0);
        if (record->missed > 0)
            lane->lost_ns = record->time_ns > 0 ? record->time_ns : 1;
        if (record->layout != layout) {
            layout = record->layout;
            roles = role_index_find(&job->roles, layout);
        }
        if (!roles || roles->holds_sizes != walk->wants_sizes)
            continue;
        struct step step;
        step.rank = walk->rank;
        step.coverage = &job->coverage[record->lane->process->number];
        lane->has_steps |= roles->holds_steps;
        record_view_open(&view, record, NULL);
        if (!step_read(roles, &view, job->rank_count, &step)) {
            if (!walk->wants_sizes)
                note_unreadable(job, step.coverage, record);
            continue;
        }
        if (!walk->wants_sizes)
            note_pace(step.coverage, &step);
        good = (has_rosters && !place_step(&job->rosters, &step)) || walk->visit(walk->context, &step);
    }
    merge_close(merge);
    if (!walk->wants_sizes)
        note_losses(job, &walk->lanes, diag->damages > damages_before ? GAP_DAMAGED : GAP_OVERWRITTEN);
    return good && diag->errors == errors_before;
}

static bool walk_processes(struct walk walk, const struct trace_process *const *processes, size_t count)
{
    const bool good = list_lanes(&walk, processes, count) && (walk.lanes.count == 0 || walk_lanes(&walk));
    free(walk.lanes.items);
    return good;
}

bool steps_walk(struct job *job, uint32_t rank, enum step_source source, step_visitor *visit, void *context)
{
    return walk_processes((struct walk){job, rank, source == OF_SIZES, visit, context, {0}},
                          job_processes_of(job, rank), job_rank(job, rank)->process_count);
}

bool steps_walk_process(struct job *job, const struct trace_process *process, step_visitor *visit,
                        void *context)
{
    return walk_processes((struct walk){job, NO_PEER, false, visit, context, {0}}, &process, 1);
}
