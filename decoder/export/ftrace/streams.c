#include "decoder/export/ftrace/streams.h"

#include "decoder/support/progress.h"

enum {
    EVENTS_PER_PROGRESS = 1 << 16
};

bool ftrace_add_stream(struct ftrace_job *job, struct ftrace_stream *stream)
{
    return (ARRAY_PUSH(&job->streams, stream) &&
            ARRAY_PUSH(&job->heap, heap_key(stream->time_ns, job->streams.count - 1))) ||
           diag_no_memory(job->diag);
}

void ftrace_write_streams(struct ftrace_job *job)
{
    merge_heap *heap = &job->heap;
    heap_order(heap);
    const uint64_t errors = job->diag->errors;
    for (uint64_t done = 1; heap->count > 0 && job->lines.output.error == 0 && job->diag->errors == errors;
         done++) {
        struct ftrace_stream *stream = job->streams.items[heap_first(heap)];
        if (stream->step(stream))
            heap_move_first(heap, stream->time_ns);
        else
            heap_drop_first(heap);
        if (done % EVENTS_PER_PROGRESS == 0)
            progress_show("converting", done, job->events);
    }
}
