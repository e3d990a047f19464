/* What the dump and ring targets do with a trace: describe it, print it in each format, and explain it. */
#ifndef UTRACE_TESTS_FUZZ_READ_TRACE_H
#define UTRACE_TESTS_FUZZ_READ_TRACE_H

#include <stdlib.h>

#include "decoder/export/info/info.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/reader/dumps/trace_build.h"
#include "tests/fuzz/explain_trace.h"

enum {
    /* A few bytes of LZ4 hold many records, and one record can print a million values. */
    PRINTED_MAX = 200,
    PRINTED_VALUES_MAX = 1 << 16,
};

static void describe_dumps(const struct trace *trace, struct output *output)
{
    for (size_t i = 0; i < trace->dumps.count; i++) {
        const struct trace_dump *dump = trace->dumps.items[i];
        struct catalog_facts catalog;
        if (catalog_facts_gather(&catalog, dump->process, trace->diag)) {
            info_print_text(output, dump, &catalog, true, trace->diag);
            info_print_json(output, dump, &catalog, trace->diag);
        }
        catalog_facts_release(&catalog);
    }
}

/* Aborts unless the merge keeps its promises. Returns whether the trace is small enough to print whole. */
static bool print_records(struct trace *trace, struct record_printer *const *printers, size_t printer_count)
{
    struct merge *merge = merge_open(trace, trace->lanes.items, trace->lanes.count);
    uint64_t *next_sequences = calloc(trace->lanes.count + 1, sizeof *next_sequences);
    if (!merge || !next_sequences)
        abort();
    int64_t time_ns = 0;
    size_t printed = 0, values = 0;
    for (const struct record *record; (record = merge_next(merge));) {
        uint64_t *next_sequence = &next_sequences[record->lane_number];
        if (record->time_ns < time_ns || record->sequence < *next_sequence || record->size > record->length)
            abort();
        time_ns = record->time_ns;
        *next_sequence = record->sequence + 1;
        if (printed++ >= PRINTED_MAX || values >= PRINTED_VALUES_MAX)
            continue;
        values += record->layout ? record->layout->value_count : 0;
        const char *path;
        const struct ut_module *module =
            trace_module(record->lane->process, record->caller, record->counter, &path);
        if (module &&
            (record->caller < module->start || record->caller >= module->end || strlen(path) > UT_BLOCK_MAX))
            abort();
        for (size_t i = 0; i < printer_count; i++) {
            if (printers[i])
                record_printer_print(printers[i], record);
        }
    }
    free(next_sequences);
    merge_close(merge);
    return printed <= PRINTED_MAX && values < PRINTED_VALUES_MAX;
}

static void print_trace(struct trace *trace, struct output *output)
{
    struct table seen = {0};
    ARRAY_OF(const struct ut_layout *) layouts = {0};
    for (size_t i = 0; i < trace->lanes.count * UT_BUFFER_TYPES; i++) {
        const struct ut_layout *layout =
            trace->lanes.items[i / UT_BUFFER_TYPES]->layouts[i % UT_BUFFER_TYPES];
        if (layout && table_add(&seen, &layout, sizeof(void *)) == layouts.count &&
            !ARRAY_PUSH(&layouts, layout))
            abort();
    }
    struct print_options options[RECORD_FORMAT_CSV + 1];
    struct record_printer *printers[COUNT_OF(options)];
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        options[i] = (struct print_options){.format = (enum record_format)i,
                                            .time_style =
                                                trace->lanes.count % 2 ? TIME_STYLE_RELATIVE : TIME_STYLE_UTC,
                                            .origin_ns = trace->processes.items[0]->fault_ns,
                                            .raw = i == RECORD_FORMAT_JSON,
                                            .layouts = layouts.items,
                                            .layout_count = layouts.count,
                                            .has_track_events = true};
        printers[i] = record_printer_create(trace, &options[i], output);
    }
    if (print_records(trace, printers, COUNT_OF(printers)))
        explain_trace(trace, output);
    for (size_t i = 0; i < COUNT_OF(printers); i++)
        record_printer_free(printers[i]);
    free(layouts.items);
    table_release(&seen);
}

/* Finishes the trace, and frees it. */
static void read_trace(struct trace *trace)
{
    struct output output;
    if (trace_finish(trace) && output_open(&output, "/dev/null", trace->diag)) {
        describe_dumps(trace, &output);
        print_trace(trace, &output);
        output_close(&output, trace->diag);
    }
    trace_free(trace);
}

#endif
