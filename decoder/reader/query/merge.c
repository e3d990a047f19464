#include "decoder/reader/query/merge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/dumps/lane_cursor.h"

/*
 * For all lanes' windows together, and for what else each lane costs. Past about 1,000 lanes a window holds
 * part of a block, which is then reread.
 */
enum {
    LANES_SIZE = 36 << 20,
    LANE_OVERHEAD = 1536,
};

struct merge {
    struct trace *trace;
    struct lane_cursor *cursors;
    size_t cursor_count;
    /* A binary heap of each live cursor's time, in the high half, and its number, which breaks ties. */
    unsigned __int128 *heap;
    size_t heap_count;
    bool started;
};

static unsigned __int128 heap_key(const struct merge *merge, size_t cursor)
{
    return (unsigned __int128)merge->cursors[cursor].record.time_ns << 64 | cursor;
}

static inline void sift_down(struct merge *merge, size_t at, unsigned __int128 key)
{
    unsigned __int128 *heap = merge->heap;
    for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
        child += child + 1 < merge->heap_count && heap[child + 1] < heap[child];
        if (key <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

struct merge *merge_open(struct trace *trace, struct trace_lane *const *lanes, size_t count)
{
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += lanes[i]->chunks.count > 0;
    struct merge *merge = calloc(1, sizeof *merge);
    if (merge) {
        merge->trace = trace;
        merge->cursors = calloc(filled + 1, sizeof *merge->cursors);
        merge->heap = calloc(filled + 1, sizeof *merge->heap);
    }
    if (!merge || !merge->cursors || !merge->heap) {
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
        if (lane_cursor_advance(&merge->cursors[number], trace))
            merge->heap[merge->heap_count++] = heap_key(merge, number);
    }
    for (size_t at = merge->heap_count / 2; at-- > 0;)
        sift_down(merge, at, merge->heap[at]);
    return merge;
}

const struct record *merge_next(struct merge *merge)
{
    if (merge->started && merge->heap_count > 0) {
        const size_t number = (size_t)merge->heap[0];
        if (lane_cursor_advance(&merge->cursors[number], merge->trace)) {
            sift_down(merge, 0, heap_key(merge, number));
        } else {
            lane_cursor_release(&merge->cursors[number]);
            merge->heap_count--;
            sift_down(merge, 0, merge->heap[merge->heap_count]);
        }
    }
    merge->started = true;
    return merge->heap_count > 0 ? &merge->cursors[(size_t)merge->heap[0]].record : NULL;
}

void merge_close(struct merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < merge->cursor_count; i++)
        lane_cursor_release(&merge->cursors[i]);
    free(merge->cursors);
    free(merge->heap);
    free(merge);
}
