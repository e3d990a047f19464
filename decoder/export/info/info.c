#include "decoder/export/info/info.h"

#include <stdlib.h>

#include "decoder/reader/query/selection.h"

struct survey {
    const struct trace *trace;
    const struct info_options *options;
    struct output *output;
    bool has_text;
    bool *is_lane_shown;  /* By lane number. */
    bool *is_dump_broken; /* For the dumps of the process at hand. */
};

static void choose_lanes(struct survey *survey, const struct filter *filter)
{
    struct selection *selection = selection_open(survey->trace, filter);
    if (selection && !filter_looks_at_records(filter)) {
        const struct selection_scope *scope = selection_scope(selection);
        for (size_t i = 0; i < scope->lanes.count; i++)
            survey->is_lane_shown[scope->lanes.items[i]->number] = true;
    } else if (selection && selection_start(selection, false)) {
        for (const struct record *record; (record = selection_next(selection));)
            survey->is_lane_shown[record->lane_number] = true;
    }
    selection_free(selection);
}

/*
 * Damage inside a block shows only when the block is read. A merge passes over blocks that repeat those of an
 * earlier dump, so each is read as a lane of its own.
 */
static void read_every_block(struct survey *survey, const struct trace_lane *lane)
{
    struct trace_lane part = *lane;
    part.chunks.count = 1;
    for (size_t i = 0; i < lane->chunks.count; i++) {
        const struct trace_chunk *chunk = part.chunks.items = &lane->chunks.items[i];
        merge_close(merge_open(survey->trace, (struct trace_lane *[]){&part}, 1));
        if (!trace_has_reported(survey->trace, chunk->place.store, chunk->place.offset))
            continue;
        for (size_t k = 0; k < lane->process->dumps.count; k++) {
            const struct trace_dump *dump = lane->process->dumps.items[k];
            survey->is_dump_broken[k] |= dump->store == chunk->place.store &&
                                         dump->start_offset <= chunk->place.offset &&
                                         chunk->place.offset < dump->end_offset;
        }
    }
}

static void start_item(struct survey *survey)
{
    if (survey->has_text)
        output_char(survey->output, '\n');
    survey->has_text = survey->options->format == AS_TEXT;
}

static void describe_dump(struct survey *survey, const struct trace_dump *whole, bool is_broken,
                          const struct catalog_facts *catalog)
{
    struct trace_dump dump = *whole;
    dump.damaged |= is_broken;
    dump.lanes.count = 0;
    if (!(dump.lanes.items = calloc(whole->lanes.count + 1, sizeof *dump.lanes.items))) {
        diag_no_memory(survey->trace->diag);
        return;
    }
    for (size_t i = 0; i < whole->lanes.count; i++) {
        if (survey->is_lane_shown[whole->lanes.items[i].lane->number])
            dump.lanes.items[dump.lanes.count++] = whole->lanes.items[i];
    }
    if (dump.lanes.count > 0 || whole->lanes.count == 0) {
        start_item(survey);
        if (survey->options->format == AS_JSON)
            info_print_json(survey->output, &dump, catalog, survey->trace->diag);
        else
            info_print_text(survey->output, &dump, catalog, survey->options->lists_modules,
                            survey->trace->diag);
    }
    free(dump.lanes.items);
}

static void describe_process(struct survey *survey, const struct trace_process *process)
{
    memset(survey->is_dump_broken, false, process->dumps.count);
    for (size_t i = 0; i < process->lanes.count; i++)
        read_every_block(survey, process->lanes.items[i]);
    struct catalog_facts catalog;
    const bool gathered = catalog_facts_gather(&catalog, process, survey->trace->diag);
    for (size_t i = 0; gathered && i < process->dumps.count; i++)
        describe_dump(survey, process->dumps.items[i], survey->is_dump_broken[i], &catalog);
    catalog_facts_release(&catalog);
}

void info_print(const struct input *input, const struct info_options *options, struct output *output,
                struct diag *diag)
{
    const struct trace *trace = input->trace;
    struct survey survey = {.trace = trace, .options = options, .output = output};
    for (size_t i = 0; i < input->kernel_traces.count; i++) {
        start_item(&survey);
        info_print_htrace(input->stores, input->kernel_traces.items[i].store, options->format == AS_JSON,
                          output, diag);
    }
    if (!trace)
        return;
    if (!(survey.is_lane_shown = calloc(trace->lanes.count + trace->dumps.count, sizeof(bool)))) {
        diag_no_memory(diag);
        return;
    }
    survey.is_dump_broken = survey.is_lane_shown + trace->lanes.count;
    choose_lanes(&survey, &options->reading.filter);
    for (size_t i = 0; i < trace->processes.count && output->error == 0 && !diag->is_misused; i++) {
        if (filter_takes_process(&options->reading.filter, trace->processes.items[i]))
            describe_process(&survey, trace->processes.items[i]);
    }
    free(survey.is_lane_shown);
}
