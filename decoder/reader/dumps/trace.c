/* The life of a trace. trace_inputs.c fills it. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/reader/dumps/trace_index.h"

bool trace_no_memory(struct trace *trace)
{
    if (!trace->index->failed)
        diag_no_memory(trace->diag);
    trace->index->failed = true;
    return false;
}

void trace_warn_of_unknown_kind(struct trace *trace, const char *name, const char *part, uint32_t kind)
{
    if (!trace->index->met_unknown_kind)
        diag_warning(trace->diag,
                     "%s: skipped %s of kind %" PRIu32 ", and any others that only a newer utrace knows",
                     name, part, kind);
    trace->index->met_unknown_kind = true;
}

struct trace *trace_create(struct diag *diag)
{
    struct trace *trace = calloc(1, sizeof *trace);
    struct trace_index *index = malloc(sizeof *index);
    struct block_buffers *buffers = malloc(sizeof *buffers);
    struct stores *stores = stores_create(diag);
    if (!trace || !index || !buffers || !stores) {
        free(trace);
        free(index);
        free(buffers);
        stores_free(stores);
        diag_no_memory(diag);
        return NULL;
    }
    *index = (struct trace_index){
        .bodies.value_size = sizeof(struct shared_body),
        .processes.value_size = sizeof(struct trace_process *),
        .lanes.value_size = sizeof(struct trace_lane *),
        .dumps.value_size = sizeof(struct trace_dump *),
        .buffers = buffers,
    };
    trace->diag = diag;
    trace->index = index;
    trace->stores = stores;
    return trace;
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
    return true;
}

struct trace *trace_open(char *const *paths, size_t count, struct diag *diag)
{
    struct trace *trace = trace_create(diag);
    if (!trace)
        return NULL;
    for (size_t i = 0; i < count; i++)
        trace_add_path(trace, paths[i]);
    if (trace_finish(trace))
        return trace;
    trace_free(trace);
    return NULL;
}

static void free_process(struct trace_process *process)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        free(process->lanes.items[i]->chunks.items);
        free(process->lanes.items[i]);
    }
    free(process->lanes.items);
    free(process->dumps.items);
    free(process->pairs.items);
    free(process->entries.items);
    free(process->mappings.items);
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
    table_release(&index->damaged_blocks);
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
    free(trace->processes.items);
    free(trace->lanes.items);
    free(trace->dumps.items);
    free_index(trace->index);
    stores_free(trace->stores);
    free(trace);
}
