#include "decoder/analysis/diagnose/print.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/merge.h"

enum {
    RECORDS_PER_THREAD = 4
};

struct kept_record {
    struct record record;
    ARRAY_OF(uint8_t) payload;
};

struct thread {
    uint64_t count;
    struct kept_record ring[RECORDS_PER_THREAD];
};

static bool keep(struct table *threads, const struct record *record)
{
    struct thread *thread = table_put(threads, &record->tid, sizeof record->tid);
    struct kept_record *kept = thread ? &thread->ring[thread->count++ % RECORDS_PER_THREAD] : NULL;
    if (!kept || !ARRAY_RESERVE(&kept->payload, record->size + 1) || !kept->payload.items)
        return false;
    kept->record = *record;
    kept->record.payload = memcpy(kept->payload.items, record->payload, record->size);
    return true;
}

static bool collect(struct diagnosis *diagnosis, const struct trace_process *process, struct table *threads)
{
    const struct trace *trace = diagnosis->job.trace;
    const uint64_t errors_before = trace->diag->errors;
    struct merge *merge = merge_open(trace, process->lanes.items, process->lanes.count);
    if (!merge)
        return false;
    bool good = true;
    for (const struct record *record; good && (record = merge_next(merge));)
        good =
            (diagnosis->selection && !selection_takes(diagnosis->selection, record)) || keep(threads, record);
    merge_close(merge);
    return good && trace->diag->errors == errors_before;
}

bool last_records_walk(struct diagnosis *diagnosis, const struct trace_process *process,
                       last_record_visitor *visit, void *context)
{
    struct table threads = {.value_size = sizeof(struct thread)};
    bool good = collect(diagnosis, process, &threads);
    for (uint32_t i = 0; i < table_count(&threads); i++) {
        struct thread *thread = table_value(&threads, i);
        const uint64_t first = thread->count > RECORDS_PER_THREAD ? thread->count - RECORDS_PER_THREAD : 0;
        for (uint64_t number = first; good && number < thread->count; number++)
            good = visit(context, &thread->ring[number % RECORDS_PER_THREAD].record, number == first);
        for (size_t slot = 0; slot < RECORDS_PER_THREAD; slot++)
            free(thread->ring[slot].payload.items);
    }
    table_release(&threads);
    return good;
}
