#include "decoder/analysis/diagnose/coverage.h"

#include <string.h>
#include <sys/param.h>

static bool takes_all_objects(const struct trace_dump *dump)
{
    const enum ut_reason reason = dump->cause.reason;
    return reason >= UT_REASON_CRASH && reason <= UT_REASON_CORE;
}

static bool is_self_reported(const struct trace_dump *dump)
{
    const enum ut_reason reason = dump->cause.reason;
    return reason < UT_REASON_OUTSIDE || reason == UT_REASON_TRIGGER;
}

static bool shows_the_end(const struct trace_dump *dump)
{
    return dump->cause.liveness == UT_LIVENESS_DEAD || dump->status.exited ||
           dump->cause.reason == UT_REASON_EXIT;
}

/* The newest dump that has an object. */
struct sighting {
    const struct trace_dump *dump;
    bool is_final;
    bool is_whole;
    bool is_switched_off;
};

static bool sight_objects(struct table *objects, const struct trace_dump *dump,
                          const struct role_index *roles)
{
    for (size_t i = 0; i < dump->lanes.count; i++) {
        const struct trace_dump_lane *lane = &dump->lanes.items[i];
        if (!role_index_covers(roles, lane->lane, false))
            continue;
        struct sighting *sighting =
            table_put(objects, &lane->info.object.handle, sizeof lane->info.object.handle);
        if (!sighting)
            return false;
        if (sighting->is_final && sighting->is_whole)
            continue;
        *sighting = (struct sighting){
            .dump = dump,
            .is_final = shows_the_end(dump) || dump->cause.reason == UT_REASON_DESTROY ||
                        (lane->info.flags & UT_LANE_OBJECT_DESTROYED),
            .is_whole = !dump->damaged,
            .is_switched_off = lane->info.flags & UT_LANE_SWITCHED_OFF,
        };
    }
    return true;
}

static void add_sighting(struct coverage *coverage, const struct sighting *sighting)
{
    if (!sighting->is_whole)
        coverage_lose(coverage, ANY_TIME, GAP_DAMAGED);
    if (sighting->is_switched_off)
        coverage_lose(coverage, ANY_TIME, GAP_UNRECORDED);
    if (!sighting->is_final && (coverage->is_final || sighting->dump->cause.taken_ns < coverage->dumped_ns)) {
        coverage->is_final = false;
        coverage->dumped_ns = sighting->dump->cause.taken_ns;
        coverage->is_self_reported = is_self_reported(sighting->dump);
    }
}

static void add_reclaimed(struct coverage *coverage, uint64_t counter)
{
    if (counter != 0)
        coverage_lose(coverage, clock_map_real_ns(&coverage->process->clock, counter) + 1, GAP_OVERWRITTEN);
}

/* Records that are in no lane: those whose memory was given to another lane, and those that were dropped. */
static void add_lost_records(struct coverage *coverage, const struct trace_process *process,
                             const struct role_index *roles)
{
    const struct ut_status *status = &trace_newest_dump(process)->status;
    add_reclaimed(coverage, status->reclaimed_counter);
    for (size_t i = 0; i < process->lanes.count; i++) {
        const struct trace_lane *lane = process->lanes.items[i];
        if (!(lane->info.flags & UT_LANE_SHARED) || !role_index_covers(roles, lane, false))
            continue;
        add_reclaimed(coverage, lane->info.reclaimed_counter);
        /* Only a shared lane in use can drop a submit. */
        if (status->dropped_records > 0 && lane->counts.written > 0)
            coverage_lose(coverage, ANY_TIME, GAP_UNRECORDED);
    }
}

static void find_last_sign_of_life(struct coverage *coverage, const struct trace_process *process)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        const struct ut_lane_counts *counts = &process->lanes.items[i]->counts;
        if (counts->kept > 0)
            coverage->seen_ns =
                MAX(coverage->seen_ns, clock_map_real_ns(&process->clock, counts->newest_counter));
    }
    for (size_t i = 0; i < process->dumps.count; i++) {
        const struct trace_dump *dump = process->dumps.items[i];
        const bool is_exit = dump->cause.reason == UT_REASON_EXIT;
        if (is_exit || (dump->cause.liveness == UT_LIVENESS_ALIVE && !shows_the_end(dump))) {
            coverage->seen_ns = MAX(coverage->seen_ns, dump->cause.taken_ns);
            coverage->knows_silence |= is_exit || !coverage->is_dead;
        } else if (dump->status.fault_signal != 0 && shows_the_end(dump)) {
            coverage->seen_ns =
                MAX(coverage->seen_ns, clock_map_real_ns(&process->clock, dump->status.fault_counter));
            coverage->knows_silence = true;
        }
    }
}

bool coverage_start(struct coverage *coverage, const struct trace_process *process,
                    const struct role_index *roles)
{
    const struct trace_dump *newest = trace_newest_dump(process);
    *coverage = (struct coverage){
        .process = process,
        .whole_since_ns = NO_TIME,
        .dumped_ns = newest->cause.taken_ns,
        .lowest_rank = UINT32_MAX,
        .last_step_ns = NO_TIME,
        .last_progress_ns = NO_TIME,
        .is_final = true,
        .is_forked = newest->status.forked,
        .is_stopped = newest->cause.reason == UT_REASON_OUTSIDE && strcmp(newest->cause.name, "stopped") == 0,
    };
    struct table objects = {.value_size = sizeof(struct sighting)};
    bool good = true, has_whole_end = false;
    for (size_t i = 0; good && i < process->dumps.count; i++) {
        const struct trace_dump *dump = process->dumps.items[i];
        coverage->is_dead |= shows_the_end(dump);
        coverage->has_all_objects |= takes_all_objects(dump);
        has_whole_end |= shows_the_end(dump) && takes_all_objects(dump) && !dump->damaged;
        good = sight_objects(&objects, dump, roles);
    }
    /* Whole lanes may be gone from it. */
    if (newest->damaged && !has_whole_end)
        coverage_lose(coverage, ANY_TIME, GAP_DAMAGED);
    for (uint32_t i = 0; good && i < table_count(&objects); i++)
        add_sighting(coverage, table_value(&objects, i));
    table_release(&objects);
    add_lost_records(coverage, process, roles);
    find_last_sign_of_life(coverage, process);
    return good;
}
