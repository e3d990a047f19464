#include "decoder/reader/dumps/trace_build.h"

#include <stdlib.h>

#include "decoder/reader/dumps/boots.h"
#include "decoder/reader/dumps/dump_scan.h"
#include "decoder/reader/dumps/ring_file.h"
#include "decoder/reader/dumps/trace_index.h"
#include "decoder/reader/dumps/trace_process.h"

struct trace *trace_create(struct diag *diag)
{
    struct trace_index *index = malloc(sizeof *index);
    struct block_buffers *buffers = malloc(sizeof *buffers);
    if (!index || !buffers)
        diag_no_memory(diag);
    struct stores *stores = index && buffers ? stores_create(diag) : NULL;
    if (!stores) {
        free(index);
        free(buffers);
        return NULL;
    }
    *index = (struct trace_index){
        .trace = {.diag = diag, .stores = stores, .index = index, .news = &index->news},
        .bodies.value_size = sizeof(struct shared_body),
        .lanes.value_size = sizeof(struct trace_lane *),
        .buffers = buffers,
    };
    return &index->trace;
}

static bool spool(void *context, const void *bytes, size_t size)
{
    return stores_append(context, bytes, size);
}

static void scan_or_fail(struct trace *trace, uint32_t store, bool filled)
{
    if (filled)
        dump_scan(trace, store);
    else
        trace->index->failed = true;
}

void trace_add_dump_bytes(struct trace *trace, const char *name, const void *bytes, size_t size)
{
    const uint32_t store = stores_add_spooled(trace->stores, name);
    scan_or_fail(trace, store, store != STORE_NONE && stores_append(trace->stores, bytes, size));
}

static void add_ring(struct trace *trace, const char *name, struct ring_file *ring, enum ut_reason reason)
{
    const uint32_t store = stores_add_spooled(trace->stores, name);
    struct ut_snapshot_request request = {
        .cause.reason = (uint16_t)reason, .sink = spool, .sink_context = trace->stores};
    ring->diag = trace->diag;
    ring->name = name;
    const bool taken = store != STORE_NONE && ring_file_snapshot(ring, &request);
    if (!taken && trace->diag->errors == 0)
        trace_no_memory(trace);
    if (ring->shrank)
        diag_damage(trace->diag, "%s: the ring file shrank while it was read", name);
    scan_or_fail(trace, store, taken);
}

void trace_add_ring_bytes(struct trace *trace, const char *name, const void *bytes, size_t size,
                          enum ut_reason reason, bool with_volatile)
{
    struct ring_file ring = {.fd = -1};
    const char *refusal = ut_ring_view_init(&ring.view, bytes, size, with_volatile);
    if (refusal)
        diag_damage(trace->diag, "%s: %s", name, refusal);
    else
        add_ring(trace, name, &ring, reason);
}

void trace_add_ring_file(struct trace *trace, const char *name, const char *path)
{
    struct ring_file ring;
    const char *refusal = ring_file_open(&ring, path, false);
    if (refusal) {
        diag_damage(trace->diag, "%s: %s", name, refusal);
        return;
    }
    if (ring_file_liveness(&ring) == UT_LIVENESS_ALIVE)
        ring_file_attach_spill(&ring, 0);
    add_ring(trace, name, &ring, UT_REASON_RING_FILE);
    ring_file_close(&ring);
}

static int by_host_and_pid(const void *left, const void *right)
{
    const struct ut_process *a = &(*(struct trace_process *const *)left)->identity;
    const struct ut_process *b = &(*(struct trace_process *const *)right)->identity;
    const int by_host = strcmp(a->host, b->host);
    if (by_host != 0 || a->pid != b->pid)
        return by_host != 0 ? by_host : COMPARE(a->pid, b->pid);
    return a->created_ns != b->created_ns ? COMPARE(a->created_ns, b->created_ns)
                                          : COMPARE(a->ring_id, b->ring_id);
}

bool trace_finish(struct trace *trace)
{
    if (trace->index->failed)
        return false;
    if (trace->processes.count == 0)
        return diag_error(trace->diag, "found nothing readable");
    table_release(&trace->index->processes);
    table_release(&trace->index->lanes);
    table_release(&trace->index->dumps);
    free(trace->index->buffers);
    trace->index->buffers = NULL;
    ARRAY_SORT(&trace->processes, by_host_and_pid);
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        process->number = i;
        if (!process_settle(trace, process))
            return trace_no_memory(trace);
        for (size_t k = 0; k < process->lanes.count; k++) {
            process->lanes.items[k]->number = (uint32_t)trace->lanes.count;
            if (!ARRAY_PUSH(&trace->lanes, process->lanes.items[k]))
                return trace_no_memory(trace);
        }
    }
    return boots_settle(trace) || trace_no_memory(trace);
}

static void free_process(struct trace_process *process)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        struct trace_lane *lane = process->lanes.items[i];
        for (size_t k = 0; k < lane->kept.count; k++)
            free(lane->kept.items[k]);
        free(lane->kept.items);
        free(lane->chunks.items);
        free(lane);
    }
    free(process->lanes.items);
    free(process->dumps.items);
    free(process->pairs.items);
    free(process->entries.items);
    free(process->mappings.items);
    free(process->kinds.items);
    free(process->clock.anchors.items);
    free(process);
}

static void free_index(struct trace_index *index)
{
    for (uint32_t i = 0; i < table_count(&index->bodies); i++)
        ut_layout_free(((struct shared_body *)table_value(&index->bodies, i))->layout);
    table_release(&index->bodies);
    table_release(&index->processes);
    table_release(&index->lanes);
    table_release(&index->dumps);
    table_release(&index->news.reported);
    free(index->buffers);
    free(index);
}

void trace_free(struct trace *trace)
{
    if (!trace)
        return;
    for (size_t i = 0; i < trace->processes.count; i++)
        free_process(trace->processes.items[i]);
    for (size_t i = 0; i < trace->dumps.count; i++) {
        free(trace->dumps.items[i]->lanes.items);
        free(trace->dumps.items[i]);
    }
    for (size_t i = 0; i < trace->schema_spans.count; i++) {
        free(trace->schema_spans.items[i].place);
        free(trace->schema_spans.items[i].body);
    }
    free(trace->schema_spans.items);
    free(trace->processes.items);
    free(trace->lanes.items);
    free(trace->dumps.items);
    stores_free(trace->stores);
    free_index(trace->index);
}
