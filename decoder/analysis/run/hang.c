#include "decoder/analysis/run/hang.h"

#include <sys/param.h>

#include "decoder/analysis/diagnose/diagnose.h"
#include "decoder/reader/timeline/timeline.h"

int64_t job_last_record_ns(const struct trace *trace)
{
    int64_t last_ns = 0;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        if (lane->counts.newest_counter != 0)
            last_ns = MAX(last_ns, clock_map_real_ns(&lane->process->clock, lane->counts.newest_counter));
    }
    return last_ns;
}

/* A state, or a buffer that stays mapped, is no work that waits to end. */
static bool note_open_work(void *context, const struct step *step)
{
    const struct slice *slice = step->slice;
    bool *is_found = context;
    *is_found = step->kind == STEP_END && slice->pair.state == PAIR_OPEN && slice->kind != SLICE_STATE &&
                !(slice->span && slice->span->declared.address[0]) &&
                trace_newest_dump(slice->pair.begin.lane->process)->cause.liveness == UT_LIVENESS_ALIVE;
    return !*is_found;
}

static bool has_open_work(struct trace *trace)
{
    static const struct filter everything;
    struct timeline *timeline = timeline_open(trace, &everything);
    bool is_found = false;
    if (timeline) {
        timeline->spans = spans_create(trace, false);
        timeline_run(timeline, note_open_work, &is_found);
        timeline_close(timeline);
    }
    return is_found;
}

bool job_is_hung(struct trace *trace, int64_t for_ns)
{
    /* Ranks that poll, or whose other threads record, hang all the same. */
    struct diagnosis *diagnosis = diagnosis_applies(trace) ? diagnosis_make(trace, NULL) : NULL;
    const bool is_hung = diagnosis && diagnosis_is_hung(diagnosis, for_ns);
    diagnosis_free(diagnosis);
    return is_hung || (trace->dumps.items[0]->cause.taken_ns - job_last_record_ns(trace) >= for_ns &&
                       has_open_work(trace));
}
