#include "decoder/reader/dumps/trace_index.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool trace_no_memory(struct trace *trace)
{
    if (!trace->index->failed)
        diag_no_memory(trace->diag);
    trace->index->failed = true;
    return false;
}

void trace_report_loss(struct trace *trace, struct trace_dump *dump, const char *format, ...)
{
    char loss[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loss, sizeof loss, format, arguments);
    va_end(arguments);
    diag_damage(trace->diag, "%s: %s", dump->path, loss);
    dump->damaged = true;
}

void trace_warn_of_unknown_kind(struct trace *trace, const char *name, const char *part, uint32_t kind)
{
    if (!trace->has_unknown_parts)
        diag_warning(trace->diag,
                     "%s: skipped %s of kind %" PRIu32 ", and any others that only a newer utrace knows",
                     name, part, kind);
    trace->has_unknown_parts = true;
}

struct trace_lane *trace_find_lane(struct trace *trace, struct trace_process *process,
                                   const struct ut_lane_info *info)
{
    const uint64_t key[] = {process->identity.ring_id, info->id, info->object.payload_size};
    struct trace_lane **known = table_put(&trace->index->lanes, key, sizeof key);
    if (!known || *known)
        return known ? *known : NULL;
    struct trace_lane *lane = calloc(1, sizeof *lane);
    if (!lane || !ARRAY_PUSH(&process->lanes, lane)) {
        free(lane);
        return NULL;
    }
    lane->process = process;
    lane->info = *info;
    return *known = lane;
}

static int by_id(const void *left, const void *right)
{
    const struct trace_entry *a = left, *b = right;
    if (a->id != b->id || a->kind != b->kind)
        return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->kind, b->kind);
    return a->body == b->body   ? 0
           : a->size != b->size ? COMPARE(a->size, b->size)
                                : memcmp(a->body, b->body, a->size);
}

void catalog_compact(trace_catalog *catalog)
{
    ARRAY_SORT(catalog, by_id);
    struct trace_entry *entries = catalog->items;
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        if (kept == 0 || by_id(&entries[kept - 1], &entries[i]) != 0)
            entries[kept++] = entries[i];
    }
    catalog->count = kept;
}

bool catalog_add(trace_catalog *catalog, const struct trace_entry *entry)
{
    if (catalog->count == catalog->capacity) {
        catalog_compact(catalog);
        /* Room for half as many again, so that sorting is rare. */
        if (!ARRAY_RESERVE(catalog, catalog->count + catalog->count / 2))
            return false;
    }
    return ARRAY_PUSH(catalog, *entry);
}
