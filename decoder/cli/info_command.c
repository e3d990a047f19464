#include "decoder/cli/command.h"
#include "decoder/export/info/info.h"
#include "decoder/reader/htrace/describe.h"
#include "decoder/reader/input/input.h"
#include "decoder/reader/query/merge.h"

static void mark_damaged(const struct trace_process *process, const struct trace_chunk *chunk)
{
    for (size_t i = 0; i < process->dumps.count; i++) {
        struct trace_dump *dump = process->dumps.items[i];
        dump->damaged |= dump->store == chunk->store && dump->start_offset <= chunk->offset &&
                         chunk->offset < dump->end_offset;
    }
}

/*
 * Damage inside a block shows only when the block is read. A merge passes over blocks that repeat those of an
 * earlier dump, so each is read as a lane of its own.
 */
static void read_every_block(struct trace *trace, const struct trace_lane *lane)
{
    struct trace_lane part = *lane;
    part.chunks.count = 1;
    for (size_t i = 0; i < lane->chunks.count; i++) {
        part.chunks.items = &lane->chunks.items[i];
        const uint64_t damages = trace->diag->damages;
        struct merge *merge = merge_open(trace, (struct trace_lane *[]){&part}, 1);
        if (!merge)
            return;
        merge_next(merge);
        merge_close(merge);
        if (trace->diag->damages != damages)
            mark_damaged(lane->process, part.chunks.items);
    }
}

static void describe_trace(struct trace *trace, bool is_json, bool follows_text, struct output *output)
{
    for (size_t i = 0; i < trace->processes.count && output->error == 0; i++) {
        const struct trace_process *process = trace->processes.items[i];
        for (size_t j = 0; j < process->lanes.count; j++)
            read_every_block(trace, process->lanes.items[j]);
        struct catalog_facts catalog;
        const bool gathered = catalog_facts_gather(&catalog, process, trace->diag);
        for (size_t j = 0; gathered && j < process->dumps.count; j++) {
            if (is_json) {
                info_print_json(output, process->dumps.items[j], &catalog, trace->diag);
                continue;
            }
            if (follows_text)
                output_char(output, '\n');
            info_print_text(output, process->dumps.items[j], &catalog, trace->diag);
            follows_text = true;
        }
        catalog_facts_release(&catalog);
    }
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {{"--format", option_choice, 0, "text|json"}, {0}};
    struct read_options reading = {0};
    enum text_or_json format = AS_TEXT;
    struct input *input = NULL;
    struct output output;
    if (read_options_parse(&reading, (struct option_table){rows, &format}, words, count, diag) &&
        (input = input_open(&reading, INPUT_RECORDS | INPUT_HTRACE, diag)) &&
        output_open(&output, NULL, diag)) {
        for (size_t i = 0; i < input->kernel_traces.count; i++) {
            output_string(&output, i > 0 && format == AS_TEXT ? "\n" : "");
            htrace_describe(input->stores, input->kernel_traces.items[i].store, format == AS_JSON, &output,
                            diag);
        }
        if (input->trace)
            describe_trace(input->trace, format == AS_JSON, input->kernel_traces.count > 0, &output);
        output_close(&output, diag);
    }
    input_close(input);
    read_options_release(&reading);
}

const struct command info_command = {
    .name = "info",
    .summary = "Describe dumps: identity, reason, layouts and lanes",
    .help =
        "usage: utrace info [--format text|json] PATH...\n"
        "\n"
        "Says of each dump who wrote it and why, what its catalog holds, and for each lane how many records\n"
        "were written, kept, overwritten and torn, how far back they reach, and where its memory lay.\n"
        "Every block is read, so damage gives exit status 3.\n"
        "\n"
        "A PATH may also be a hiprofiler trace.\n"
        "\n"
        "  --format text|json  JSON is one object for each dump, on one line\n",
    .run = run,
    .reads_records = true,
};
