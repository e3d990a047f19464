#include "decoder/reader/query/merge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/dumps/lane_cursor.h"
#include "decoder/support/heap.h"

/*
 * For all lanes' windows together, and for what else each lane costs. Past about 1,000 lanes a window holds
 * part of a block, which is then reread.
 */
enum {
    LANES_SIZE = 36 << 20,
    LANE_OVERHEAD = 1536,
};

struct merge {
    struct lane_cursor *cursors;
    size_t cursor_count;
    merge_heap heap; /* Of the cursors that have a record. */
    bool started;
    struct lane_reading reading;
};

struct merge *merge_open(const struct trace *trace, struct trace_lane *const *lanes, size_t count)
{
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += lanes[i]->chunks.count > 0;
    struct merge *merge = malloc(sizeof *merge);
    if (merge) {
        memset(merge, 0, offsetof(struct merge, reading));
        merge->reading.trace = trace;
        merge->cursors = calloc(filled + 1, sizeof *merge->cursors);
    }
    if (!merge || !merge->cursors || !ARRAY_RESERVE(&merge->heap, filled)) {
        merge_close(merge);
        diag_no_memory(trace->diag);
        return NULL;
    }
    const uint32_t window_limit = (uint32_t)MAX(LANES_SIZE / (filled + 1), LANE_OVERHEAD) - LANE_OVERHEAD;
    for (size_t i = 0; i < count; i++) {
        if (lanes[i]->chunks.count == 0)
            continue;
        const size_t number = merge->cursor_count++;
        lane_cursor_start(&merge->cursors[number], lanes[i], window_limit);
        if (lane_cursor_advance(&merge->cursors[number], &merge->reading))
            merge->heap.items[merge->heap.count++] =
                heap_key((uint64_t)merge->cursors[number].record.time_ns, number);
    }
    heap_order(&merge->heap);
    return merge;
}

const struct record *merge_next(struct merge *merge)
{
    merge_heap *heap = &merge->heap;
    if (merge->started && heap->count > 0) {
        struct lane_cursor *cursor = &merge->cursors[heap_first(heap)];
        if (lane_cursor_advance(cursor, &merge->reading)) {
            heap_move_first(heap, (uint64_t)cursor->record.time_ns);
        } else {
            lane_cursor_release(cursor);
            heap_drop_first(heap);
        }
    }
    merge->started = true;
    return heap->count > 0 ? &merge->cursors[heap_first(heap)].record : NULL;
}

void merge_close(struct merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < merge->cursor_count; i++)
        lane_cursor_release(&merge->cursors[i]);
    free(merge->cursors);
    free(merge->heap.items);
    free(merge);
}
