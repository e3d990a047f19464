#include "decoder/reader/query/record_runs.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/reader/input/store_window.h"
#include "decoder/support/heap.h"

enum {
    WRITE_SIZE = 256 * 1024,
    READ_SIZE = 32 * 1024,
    PREFETCHED_MAX = 4,
    CACHE_LINE_SIZE = 64,
};

/* In the file its payload follows it.  */
struct stored_record {
    struct record record;
    size_t lane_number; /* To be had without waiting for the lane. */
};

struct run {
    struct stored_record next;
    struct windowed_store store;
    struct store_window window;
    uint64_t offset;
};

struct record_runs {
    struct diag *diag;
    struct diag unheard;
    struct stores *stores;
    struct run *runs;
    size_t count;
    bool is_filling; /* The run at hand has a store. */
    bool is_reading;
    merge_heap heap;
    struct {
        const char *items;
        size_t item_size;
    } prefetched[PREFETCHED_MAX];
    size_t prefetched_count;
    size_t pending_size;
    uint8_t pending[WRITE_SIZE + sizeof(struct stored_record) + UT_SPANNING_MAX];
};

struct record_runs *record_runs_create(struct diag *diag, size_t run_count, uint64_t records, uint64_t bytes)
{
    const uint64_t room = stores_spool_room() / 2;
    struct record_runs *runs = bytes < room && records < (room - bytes) / sizeof(struct stored_record)
                                   ? calloc(1, sizeof *runs)
                                   : NULL;
    if (runs && (runs->stores = stores_create(&runs->unheard)) &&
        (runs->runs = calloc(run_count, sizeof *runs->runs)) && ARRAY_RESERVE(&runs->heap, run_count)) {
        runs->diag = diag;
        return runs;
    }
    record_runs_free(runs);
    return NULL;
}

bool record_runs_add(struct record_runs *runs, const struct record *record)
{
    if (record) {
        const struct stored_record stored = {*record, record->lane->number};
        memcpy(mempcpy(runs->pending + runs->pending_size, &stored, sizeof stored), record->payload,
               record->size);
        runs->pending_size += sizeof stored + record->size;
        if (runs->pending_size < WRITE_SIZE)
            return true;
    }
    if ((!runs->is_filling &&
         stores_add_spooled(runs->stores, "the temporary file of merged records") == STORE_NONE) ||
        !stores_append(runs->stores, runs->pending, runs->pending_size))
        return false;
    runs->pending_size = 0;
    runs->is_filling = record != NULL;
    runs->count += !record;
    return true;
}

void record_runs_prefetch(struct record_runs *runs, const void *by_lane, size_t item_size)
{
    if (runs->prefetched_count == PREFETCHED_MAX)
        return;
    runs->prefetched[runs->prefetched_count].items = by_lane;
    runs->prefetched[runs->prefetched_count++].item_size = item_size;
}

/* So many lanes fit no cache. A record's turn comes after about one of each other run. GCC drops a call that
 * only fetches, unless it is inlined first. */
static inline __attribute__((always_inline)) void prefetch(const struct record_runs *runs,
                                                           const struct stored_record *stored)
{
    const struct trace_lane *lane = stored->record.lane;
    __builtin_prefetch(&lane->number);
    __builtin_prefetch(&lane->info.object.encoding);
    __builtin_prefetch(lane->info.thread_name);
    __builtin_prefetch(&lane->layouts[stored->record.buffer_type % UT_BUFFER_TYPES]);
    for (size_t i = 0; i < runs->prefetched_count; i++) {
        const char *item = runs->prefetched[i].items + stored->lane_number * runs->prefetched[i].item_size;
        for (size_t at = 0; at < runs->prefetched[i].item_size; at += CACHE_LINE_SIZE)
            __builtin_prefetch(item + at);
        __builtin_prefetch(item + runs->prefetched[i].item_size - 1);
    }
}

static bool advance(const struct record_runs *runs, struct run *run)
{
    struct stored_record *next = &run->next;
    const uint8_t *bytes =
        run->offset < run->store.size ? store_window_view(&run->window, run->offset, sizeof *next) : NULL;
    if (!bytes)
        return false;
    prefetch(runs, memcpy(next, bytes, sizeof *next));
    if (!(bytes = store_window_view(&run->window, run->offset, sizeof *next + next->record.size)))
        return false;
    run->offset += sizeof *next + next->record.size;
    next->record.payload = bytes + sizeof *next;
    return true;
}

static void start_reading(struct record_runs *runs)
{
    for (uint32_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->runs[i];
        run->store = windowed_store_of(runs->stores, i, runs->diag);
        run->window = store_window_on(&run->store, READ_SIZE);
        if (advance(runs, run))
            runs->heap.items[runs->heap.count++] = heap_key((uint64_t)run->next.record.time_ns, i);
    }
    heap_order(&runs->heap);
    runs->is_reading = true;
}

const struct record *record_runs_next(struct record_runs *runs)
{
    merge_heap *heap = &runs->heap;
    if (!runs->is_reading)
        start_reading(runs);
    else if (heap->count > 0 && advance(runs, &runs->runs[heap_first(heap)]))
        heap_move_first(heap, (uint64_t)runs->runs[heap_first(heap)].next.record.time_ns);
    else if (heap->count > 0)
        heap_drop_first(heap);
    return heap->count > 0 ? &runs->runs[heap_first(heap)].next.record : NULL;
}

void record_runs_free(struct record_runs *runs)
{
    if (!runs)
        return;
    for (size_t i = 0; i < runs->count; i++)
        store_window_release(&runs->runs[i].window);
    stores_free(runs->stores);
    free(runs->runs);
    free(runs->heap.items);
    free(runs);
}
