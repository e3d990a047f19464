#include "decoder/export/ftrace/own_time_events.h"

#include <stdlib.h>

#include "decoder/reader/input/store_window.h"

enum {
    RUN_SIZE = 6 << 20,
    READ_SIZE = 32 * 1024,
};

struct stamped_run {
    struct ftrace_stream stream;
    struct markers *markers;
    struct windowed_store store;
    struct store_window window;
    uint64_t offset; /* Of `marker`. */
    struct marker marker;
};

static bool load(struct stamped_run *run)
{
    const uint8_t *bytes = run->offset < run->store.size
                               ? store_window_view(&run->window, run->offset, sizeof run->marker)
                               : NULL;
    if (!bytes)
        return false;
    memcpy(&run->marker, bytes, sizeof run->marker);
    run->stream.time_ns = run->marker.time_ns;
    return true;
}

static bool step(struct ftrace_stream *stream)
{
    struct stamped_run *run = (struct stamped_run *)stream;
    const size_t size = sizeof run->marker + run->marker.name_size;
    const uint8_t *bytes = store_window_view(&run->window, run->offset, size);
    if (!bytes)
        return false;
    if (!markers_write(run->markers, &run->marker, (const char *)bytes + sizeof run->marker))
        return windowed_store_no_memory(&run->store);
    run->offset += size;
    return load(run);
}

/* Equal times keep the order of recording: an end must not pass its begin. */
static int compare_keys(const void *a, const void *b)
{
    const struct stamped_key *left = a, *right = b;
    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left->offset, right->offset);
}

static uint32_t store_sorted(struct stamped *stamped)
{
    uint8_t *sorted = malloc(stamped->pending.count);
    if (!sorted) {
        diag_no_memory(stamped->job->diag);
        return STORE_NONE;
    }
    ARRAY_SORT(&stamped->keys, compare_keys);
    for (size_t i = 0, size = 0; i < stamped->keys.count; i++) {
        const uint8_t *bytes = stamped->pending.items + stamped->keys.items[i].offset;
        struct marker marker;
        memcpy(&marker, bytes, sizeof marker);
        memcpy(sorted + size, bytes, sizeof marker + marker.name_size);
        size += sizeof marker + marker.name_size;
    }
    const uint32_t store = stores_add_spooled(stamped->stores, "the sorted track events");
    const bool stored = store != STORE_NONE && stores_append(stamped->stores, sorted, stamped->pending.count);
    free(sorted);
    stamped->pending.count = stamped->keys.count = 0;
    return stored ? store : STORE_NONE;
}

bool stamped_flush(struct stamped *stamped)
{
    if (stamped->keys.count == 0)
        return true;
    const uint32_t store = store_sorted(stamped);
    if (store == STORE_NONE)
        return false;
    struct stamped_run *run = malloc(sizeof *run);
    if (!run || !ARRAY_PUSH(&stamped->runs, run)) {
        free(run);
        return diag_no_memory(stamped->job->diag);
    }
    *run = (struct stamped_run){.stream.step = step,
                                .markers = stamped->markers,
                                .store = windowed_store_of(stamped->stores, store, stamped->job->diag)};
    run->window = store_window_on(&run->store, READ_SIZE);
    return load(run) && ftrace_add_stream(stamped->job, &run->stream);
}

bool stamped_add(struct stamped *stamped, const struct marker *marker, const char *name)
{
    const size_t offset = stamped->pending.count, size = sizeof *marker + marker->name_size;
    if (!ARRAY_RESERVE(&stamped->pending, offset + size) ||
        !ARRAY_PUSH(&stamped->keys, (struct stamped_key){marker->time_ns, offset}))
        return diag_no_memory(stamped->job->diag);
    memcpy(stamped->pending.items + offset, marker, sizeof *marker);
    memcpy(stamped->pending.items + offset + sizeof *marker, name, marker->name_size);
    stamped->pending.count += size;
    return stamped->pending.count < RUN_SIZE || stamped_flush(stamped);
}

void stamped_release(struct stamped *stamped)
{
    for (size_t i = 0; i < stamped->runs.count; i++) {
        store_window_release(&stamped->runs.items[i]->window);
        free(stamped->runs.items[i]);
    }
    free(stamped->runs.items);
    free(stamped->keys.items);
    free(stamped->pending.items);
}
