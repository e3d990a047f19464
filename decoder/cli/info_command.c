#include "decoder/cli/command.h"
#include "decoder/cli/text_or_json.h"
#include "decoder/export/info/info.h"
#include "decoder/reader/htrace/describe.h"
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

static enum exit_status run(int argc, char **argv)
{
    bool is_json;
    if (!parse_format_option(argc, argv, &is_json))
        return EXIT_USAGE;
    if (optind == argc)
        return usage_error(argv[0], "name a dump, a ring file, a core file or a folder");

    struct diag diag = {0};
    struct output output;
    if (!output_open(&output, NULL, &diag))
        return EXIT_FAILED;
    char **paths = argv + optind;
    size_t path_count = 0;
    bool has_text = false;
    for (int i = optind; i < argc; i++) {
        if (!htrace_is_file(argv[i])) {
            paths[path_count++] = argv[i];
        } else if (is_json) {
            htrace_describe_json(argv[i], &output, &diag);
        } else {
            if (has_text)
                output_char(&output, '\n');
            htrace_describe(argv[i], &output, &diag);
            has_text = true;
        }
    }
    struct trace *trace = path_count > 0 ? trace_open(paths, path_count, &diag) : NULL;
    if (trace) {
        describe_trace(trace, is_json, has_text, &output);
        trace_free(trace);
    }
    output_close(&output, &diag);
    return diag_status(&diag);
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
        "A PATH is a dump, a ring file, a core file, a folder of them, a hiprofiler trace, or - for stdin.\n"
        "\n"
        "  --format text|json  JSON is one object for each dump, on one line\n",
    .run = run,
};
