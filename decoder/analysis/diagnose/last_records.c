#include "decoder/analysis/diagnose/last_records.h"

#include <stdlib.h>

#include "decoder/analysis/diagnose/print.h"
#include "decoder/reader/query/merge.h"

enum {
    RECORDS_PER_THREAD = 4
};

bool record_keep(struct record **copy, const struct record *record)
{
    if (!*copy || (*copy)->size < record->size) {
        free(*copy);
        if (!(*copy = malloc(sizeof **copy + record->size)))
            return false;
    }
    **copy = *record;
    (*copy)->payload = memcpy(*copy + 1, record->payload, record->size);
    return true;
}

bool recent_records_add(struct recent_records *recent, const struct record *record, size_t limit)
{
    recent->total++;
    struct record *copy = NULL;
    if (recent->list.count >= limit) {
        if (recent->list.items[0]->time_ns > record->time_ns)
            return true;
        /* Most records pass through here, and can have the memory of the one that they push out. */
        copy = recent->list.items[0];
        memmove(recent->list.items, recent->list.items + 1, --recent->list.count * sizeof(struct record *));
    }
    if (!record_keep(&copy, record) || !ARRAY_PUSH(&recent->list, copy)) {
        free(copy);
        return false;
    }
    size_t place = recent->list.count - 1;
    for (; place > 0 && recent->list.items[place - 1]->time_ns > record->time_ns; place--)
        recent->list.items[place] = recent->list.items[place - 1];
    recent->list.items[place] = copy;
    return true;
}

void recent_records_release(struct recent_records *recent)
{
    for (size_t i = 0; i < recent->list.count; i++)
        free(recent->list.items[i]);
    free(recent->list.items);
}

bool last_records_walk(struct diagnosis *diagnosis, const struct trace_process *process,
                       last_record_visitor *visit, void *context)
{
    const struct trace *trace = diagnosis->job.trace;
    const uint64_t errors_before = trace->diag->errors;
    struct table threads = {.value_size = sizeof(struct recent_records)};
    struct merge *merge = merge_open(trace, process->lanes.items, process->lanes.count);
    bool good = merge != NULL;
    for (const struct record *record; good && (record = merge_next(merge));) {
        if (diagnosis->selection && !selection_takes(diagnosis->selection, record))
            continue;
        struct recent_records *recent = table_put(&threads, &record->tid, sizeof record->tid);
        good = recent && recent_records_add(recent, record, RECORDS_PER_THREAD);
    }
    merge_close(merge);
    good = good && trace->diag->errors == errors_before;
    for (uint32_t i = 0; i < table_count(&threads); i++) {
        struct recent_records *recent = table_value(&threads, i);
        for (size_t j = 0; good && j < recent->list.count; j++)
            good = visit(context, recent->list.items[j], j == 0);
        recent_records_release(recent);
    }
    table_release(&threads);
    return good;
}
