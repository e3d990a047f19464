#include "decoder/export/ftrace/convert.h"

#include <stdlib.h>
#include <unistd.h>

#include "decoder/export/ftrace/from_dumps.h"
#include "decoder/export/ftrace/from_htrace.h"
#include "decoder/export/ftrace/from_text.h"
#include "decoder/reader/htrace/htrace.h"
#include "decoder/reader/input/input.h"
#include "decoder/support/progress.h"

/* One of the two is set. */
struct kernel_source {
    struct htrace_input *htrace;
    struct text_input *text;
};

struct conversion {
    struct ftrace_job job;
    struct input *inputs;
    struct kernel_source *kernel; /* One for each of inputs->kernel_traces. */
    struct dump_input dumps;
};

static bool open_sources(struct conversion *conversion)
{
    struct ftrace_job *job = &conversion->job;
    const struct input *inputs = conversion->inputs;
    if (!inputs->trace && inputs->kernel_traces.count == 1 &&
        inputs->kernel_traces.items[0].kind == INPUT_FTRACE_TEXT)
        return diag_error(job->diag,
                          "%s: not a hiprofiler trace (magic " HTRACE_MAGIC
                          ") or a dump, but ftrace text, which can only be merged with a second input",
                          stores_name(inputs->stores, inputs->kernel_traces.items[0].store));
    if (!(conversion->kernel = calloc(inputs->kernel_traces.count + 1, sizeof *conversion->kernel)))
        return diag_no_memory(job->diag);
    for (size_t i = 0; i < inputs->kernel_traces.count; i++) {
        const struct kernel_trace *input = &inputs->kernel_traces.items[i];
        struct kernel_source *source = &conversion->kernel[i];
        if (input->kind == INPUT_HTRACE)
            source->htrace = htrace_input_open(job, inputs->stores, input->store, inputs->trace);
        else
            source->text = text_input_open(job, inputs->stores, input->store);
        if (!source->htrace && !source->text)
            return false;
    }
    return !inputs->trace || dump_input_open(&conversion->dumps, job, inputs->trace);
}

static bool write_text(struct conversion *conversion)
{
    struct ftrace_job *job = &conversion->job;
    if (!ftrace_start_streams(job) || !output_open(&job->lines.output, job->options->output, job->diag))
        return false;
    ftrace_write_header(&job->lines, &job->totals);
    if (conversion->inputs->trace)
        dump_input_write(&conversion->dumps);
    ftrace_write_streams(job, UINT64_MAX);
    progress_clear();
    return output_close(&job->lines.output, job->diag);
}

static void report(const struct conversion *conversion)
{
    const struct ftrace_job *job = &conversion->job;
    struct output output;
    struct output *stats = job->options->show_stats && output_open(&output, "-", job->diag) ? &output : NULL;
    if (stats && strcmp(job->options->output, "-") == 0) {
        stats->fd = STDERR_FILENO;
        stats->path = "stderr";
    }
    for (size_t i = 0; i < conversion->inputs->kernel_traces.count; i++) {
        if (conversion->kernel[i].htrace)
            htrace_input_report(conversion->kernel[i].htrace, stats);
        else if (stats)
            text_input_print_stats(conversion->kernel[i].text, stats);
    }
    if (stats && conversion->inputs->trace)
        dump_input_print_stats(&conversion->dumps, stats);
    if (stats)
        output_close(stats, job->diag);
}

void ftrace_convert(const struct read_options *reading, struct ftrace_options *options, struct diag *diag)
{
    struct conversion conversion = {
        .job = {.options = options,
                .diag = diag,
                .lines = {.show_tgid = options->show_tgid, .show_flags = options->show_flags}}};
    const uint64_t errors = diag->errors;
    options->filter = &reading->filter;
    if (output_spares_input(options->output, reading, diag) &&
        (conversion.inputs = input_open(reading, INPUT_RECORDS | INPUT_HTRACE | INPUT_FTRACE_TEXT, diag)) &&
        open_sources(&conversion) && diag->errors == errors && write_text(&conversion))
        report(&conversion);

    dump_input_release(&conversion.dumps);
    for (size_t i = 0; conversion.kernel && i < conversion.inputs->kernel_traces.count; i++) {
        htrace_input_free(conversion.kernel[i].htrace);
        text_input_free(conversion.kernel[i].text);
    }
    free(conversion.kernel);
    free(conversion.job.turns.times);
    free(conversion.job.streams.items);
    input_close(conversion.inputs);
}

void ftrace_convert_file(const char *input, const char *output, bool show_tgid, bool show_flags,
                         struct diag *diag)
{
    ftrace_convert(
        &(struct read_options){.paths = {.items = (char **)&input, .count = 1}, .threads = 1},
        &(struct ftrace_options){.output = output, .show_tgid = show_tgid, .show_flags = show_flags}, diag);
}
