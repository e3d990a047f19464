#include "decoder/export/ftrace/streams.h"

#include "decoder/support/progress.h"

enum {
    EVENTS_PER_PROGRESS = 1 << 16
};

bool ftrace_add_stream(struct ftrace_job *job, struct ftrace_stream *stream)
{
    return ARRAY_PUSH(&job->heap, (struct ftrace_slot){stream->time_ns, job->heap.count, stream}) ||
           diag_no_memory(job->diag);
}

/* As one number, it is compared with no branch. */
static bool precedes(const struct ftrace_slot *a, const struct ftrace_slot *b)
{
    return ((unsigned __int128)a->time_ns << 64 | a->order) <
           ((unsigned __int128)b->time_ns << 64 | b->order);
}

/* Puts `moving` at `place`, or below it. */
static inline void sift_down(struct ftrace_slot *heap, size_t count, size_t place, struct ftrace_slot moving)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        if (child + 1 < count)
            child += precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &moving))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moving;
}

void ftrace_write_streams(struct ftrace_job *job)
{
    struct ftrace_slot *heap = job->heap.items;
    size_t count = job->heap.count;
    for (size_t place = count / 2; place-- > 0;)
        sift_down(heap, count, place, heap[place]);
    const uint64_t errors = job->diag->errors;
    for (uint64_t done = 1; count > 0 && job->lines.output.error == 0 && job->diag->errors == errors;
         done++) {
        struct ftrace_stream *stream = heap[0].stream;
        if (stream->step(stream)) {
            sift_down(heap, count, 0, (struct ftrace_slot){stream->time_ns, heap[0].order, stream});
        } else {
            count--;
            sift_down(heap, count, 0, heap[count]);
        }
        if (done % EVENTS_PER_PROGRESS == 0)
            progress_show("converting", done, job->events);
    }
}
