#include "decoder/export/ftrace/streams.h"

#include "decoder/support/progress.h"

enum {
    EVENTS_PER_PROGRESS = 1 << 16
};

/* The tournament takes no earlier time. It need not, since a stream whose time goes back stays first. */
static uint64_t time_of(const struct ftrace_stream *stream, uint64_t last_ns)
{
    return MIN(MAX(stream->time_ns, last_ns), TOURNAMENT_ENDED - 1);
}

bool ftrace_add_stream(struct ftrace_job *job, struct ftrace_stream *stream)
{
    return ARRAY_PUSH(&job->streams, stream) || diag_no_memory(job->diag);
}

bool ftrace_start_streams(struct ftrace_job *job)
{
    if (!tournament_init(&job->turns, job->streams.count))
        return diag_no_memory(job->diag);
    for (size_t i = 0; i < job->streams.count; i++)
        job->turns.times[i] = time_of(job->streams.items[i], 0);
    tournament_start(&job->turns);
    return true;
}

bool ftrace_write_streams(struct ftrace_job *job, uint64_t until_ns)
{
    struct tournament *turns = &job->turns;
    while (job->lines.output.error == 0 && job->diag->errors == 0) {
        const size_t first = tournament_winner(turns);
        if (first >= turns->count || turns->times[first] > until_ns)
            return true;
        struct ftrace_stream *stream = job->streams.items[first];
        tournament_move_winner(
            turns, first, stream->step(stream) ? time_of(stream, turns->times[first]) : TOURNAMENT_ENDED);
        if (++job->events_done % EVENTS_PER_PROGRESS == 0)
            progress_show("converting", job->events_done, job->events);
    }
    return false;
}
