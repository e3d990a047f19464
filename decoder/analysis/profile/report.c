#include "decoder/analysis/profile/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/profile/writers.h"
#include "decoder/support/progress.h"

#define NO_PARTNER UINT32_MAX

struct job {
    struct report report;
    struct profile profile;
    struct diag *diag;
    struct input *inputs[SIDES];
    unsigned side;      /* The one being read. */
    uint32_t *partners; /* The first input's event for each of the second's, or NO_PARTNER. */
};

static void take_sample(void *context, const struct sample *sample)
{
    const struct job *job = context;
    const uint32_t event = job->side == 0 ? sample->event : job->partners[sample->event];
    if (event != NO_PARTNER && !job->report.is_left_out[event])
        profile_add_sample(job->report.profile, sample, event, job->side);
}

static void take_thread(void *context, uint32_t pid, uint32_t tid, const char *name)
{
    const struct job *job = context;
    profile_add_thread(job->report.profile, pid, tid, name);
}

static bool open_side(struct job *job, unsigned side, word_list paths)
{
    const char *output = job->report.options->output;
    struct read_options reading = job->report.options->reading;
    reading.paths = paths;
    if (!output_spares_input(output, &reading, job->diag) ||
        !(job->inputs[side] = input_open(&reading, INPUT_RECORDS | INPUT_PERF, job->diag)))
        return false;
    const struct input *input = job->inputs[side];
    const struct perf_recording *recording = input->recording;
    if (recording && !output_spares(output, &recording->part_paths, job->diag))
        return false;
    if (side > 0 && !input->trace != !job->inputs[0]->trace)
        return diag_error(job->diag,
                          "%s and %s cannot be compared: one is a perf.data file and the other is not",
                          job->inputs[0]->name, input->name);
    job->report.sources[side] =
        (input->trace ? trace_source_open : perf_source_open)(input, &job->profile, job->diag);
    return job->report.sources[side] != NULL;
}

/* Events of the same type and config pair up in their order. */
static bool pair_events(struct job *job)
{
    const struct source *first = job->report.sources[0], *second = job->report.sources[1];
    if (!(job->report.is_left_out = calloc(first->events.count, sizeof *job->report.is_left_out)) ||
        (second && !(job->partners = calloc(second->events.count, sizeof *job->partners))))
        return diag_no_memory(job->diag);
    if (!second)
        return true;
    for (size_t i = 0; i < first->events.count; i++)
        job->report.is_left_out[i] = true;
    bool has_pair = false;
    for (size_t j = 0; j < second->events.count; j++) {
        job->partners[j] = NO_PARTNER;
        for (uint32_t i = 0; i < first->events.count && job->partners[j] == NO_PARTNER; i++) {
            if (job->report.is_left_out[i] && first->events.items[i].type == second->events.items[j].type &&
                first->events.items[i].config == second->events.items[j].config) {
                job->report.is_left_out[i] = false;
                job->partners[j] = i;
                has_pair = true;
            }
        }
    }
    if (!has_pair)
        diag_warning(job->diag, "%s and %s have no event in common", first->input->name, second->input->name);
    return true;
}

static bool read_inputs(struct job *job)
{
    const struct report_options *options = job->report.options;
    profile_start(&job->profile, options);
    if (job->profile.failed)
        return diag_no_memory(job->diag);
    if (!open_side(job, 0, options->reading.paths) ||
        (report_is_diff(options) && !open_side(job, 1, options->diff_inputs)) || !pair_events(job))
        return false;
    const struct sample_sink sink = {job, take_sample, options->format == FORMAT_JSON ? take_thread : NULL};
    for (job->side = 0; job->side < report_sides(options); job->side++) {
        struct source *source = job->report.sources[job->side];
        if (!source->read(source, &sink))
            return false;
        if (source->lost_samples > 0)
            diag_warning(job->diag, "%s: %" PRIu64 " %s while it was recorded", source->input->name,
                         source->lost_samples,
                         source->input->trace ? "records were dropped" : "samples were lost");
    }
    return report_is_export(options) ||
           row_set_build(&job->report.rows, job->report.profile, job->report.sources[0]->events.count) ||
           diag_no_memory(job->diag);
}

static void write_output(const struct job *job)
{
    static bool (*const writers[])(const struct report *, struct output *) = {
        [FORMAT_TEXT] = write_text, [FORMAT_JSON] = write_json,     [FORMAT_PROTO] = write_proto,
        [FORMAT_HTML] = write_html, [FORMAT_FOLDED] = write_folded,
    };
    struct output output;
    progress_clear();
    if (!output_open(&output, job->report.options->output, job->diag))
        return;
    if (!writers[job->report.options->format](&job->report, &output) && job->diag->errors == 0)
        diag_no_memory(job->diag);
    output_close(&output, job->diag);
}

static void print_list(struct output *output, const char *label, char *const *items, size_t count)
{
    output_string(output, label);
    for (size_t i = 0; i < count; i++) {
        output_char(output, ' ');
        output_name(output, items[i]);
    }
    output_char(output, '\n');
}

static bool print_preamble(const struct report_options *options, struct diag *diag)
{
    if (!options->help && !options->dump_options)
        return true;
    struct output output;
    if (!output_open(&output, NULL, diag))
        return false;
    if (options->help) {
        output_string(&output, report_help);
        output_string(&output, read_options_help);
        return output_close(&output, diag);
    }
    print_list(&output, "input:", options->reading.paths.items, options->reading.paths.count);
    print_list(&output, "diff input:", options->diff_inputs.items, options->diff_inputs.count);
    output_string(&output, "output: ");
    output_name(&output, options->output ? options->output : "stdout");
    for (size_t i = 0; i < options->key_count; i++) {
        output_string(&output, i > 0 ? "," : "\nsort keys: ");
        output_name(&output, options->keys[i].title);
    }
    output_char(&output, '\n');
    return output_close(&output, diag);
}

static void make_report(const struct report_options *options, struct diag *diag)
{
    struct job job = {.report = {.options = options, .profile = &job.profile}, .diag = diag};
    if (read_inputs(&job))
        write_output(&job);
    row_set_release(&job.report.rows);
    for (unsigned side = 0; side < SIDES; side++) {
        if (job.report.sources[side])
            job.report.sources[side]->close(job.report.sources[side]);
        input_close(job.inputs[side]);
    }
    profile_release(&job.profile);
    free(job.report.is_left_out);
    free(job.partners);
}

enum exit_status report_run(struct report_options *options, char *const *words, size_t count,
                            struct diag *diag)
{
    if (report_options_parse(options, words, count, diag) && print_preamble(options, diag) && !options->help)
        make_report(options, diag);
    report_options_release(options);
    return diag_status(diag);
}
