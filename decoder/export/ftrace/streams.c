#include "decoder/export/ftrace/streams.h"

#include "decoder/support/progress.h"

enum {
    EVENTS_PER_PROGRESS = 1 << 16
};

bool ftrace_add_stream(struct ftrace_job *job, struct ftrace_stream *stream)
{
    return (ARRAY_PUSH(&job->streams, stream) &&
            heap_push(&job->heap, heap_key(stream->time_ns, job->streams.count - 1))) ||
           diag_no_memory(job->diag);
}

bool ftrace_write_streams(struct ftrace_job *job, uint64_t until_ns)
{
    merge_heap *heap = &job->heap;
    while (heap->count > 0 && heap->items[0] >> 64 <= until_ns && job->lines.output.error == 0 &&
           job->diag->errors == 0) {
        struct ftrace_stream *stream = job->streams.items[heap_first(heap)];
        if (stream->step(stream))
            heap_move_first(heap, stream->time_ns);
        else
            heap_drop_first(heap);
        if (++job->events_done % EVENTS_PER_PROGRESS == 0)
            progress_show("converting", job->events_done, job->events);
    }
    return job->lines.output.error == 0 && job->diag->errors == 0;
}
