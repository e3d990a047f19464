#include "decoder/export/ftrace/from_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/htrace/ftrace_text.h"

#define COUNTS_LINE "# entries-in-buffer/entries-written:"

enum {
    READ_SIZE = 128 * 1024
};

struct text_input {
    struct ftrace_stream stream;
    struct ftrace_job *job;
    struct windowed_store store;
    struct store_window window;
    uint64_t offset; /* Of the line after `event`. */
    struct ftrace_text_event event;
    uint64_t events;
    uint64_t overrun; /* By its header. */
};

/* Moves to the next event. Further lines of the one before go to `output`, unless that is null. */
static bool advance(struct text_input *input, struct output *output)
{
    for (;;) {
        const enum ftrace_text_line kind = ftrace_text_read(&input->window, &input->offset, &input->event);
        if (kind == FTRACE_TEXT_END)
            return false;
        if (kind == FTRACE_TEXT_EVENT) {
            input->stream.time_ns = input->event.time_ns;
            return true;
        }
        if (kind == FTRACE_TEXT_MORE && output) {
            output_string(output, "\\n");
            ftrace_write_text(output, input->event.body.bytes, input->event.body.size);
        }
    }
}

static bool step(struct ftrace_stream *stream)
{
    struct text_input *input = (struct text_input *)stream;
    const struct ftrace_text_event *event = &input->event;
    struct ftrace_origin origin = {.time_ns = event->time_ns,
                                   .comm = event->comm.bytes,
                                   .comm_size = event->comm.size,
                                   .pid = event->pid,
                                   .tgid = event->tgid,
                                   .cpu = event->cpu};
    for (size_t i = 0; i < FTRACE_FLAGS_SIZE; i++) {
        const bool is_letter =
            i < event->flags.size && event->flags.bytes[i] > ' ' && event->flags.bytes[i] < 0x7f;
        origin.flags[i] = *(is_letter ? &event->flags.bytes[i] : ".");
    }
    struct ftrace_lines *lines = &input->job->lines;
    ftrace_start_line(lines, &origin);
    ftrace_write_text(&lines->output, event->body.bytes, event->body.size);
    const bool has_more = advance(input, &lines->output);
    output_char(&lines->output, '\n');
    return has_more;
}

static void read_counts(struct text_input *input, struct ftrace_text_part comment)
{
    char line[128];
    snprintf(line, sizeof line, "%.*s", (int)comment.size, comment.bytes);
    if (strncmp(line, COUNTS_LINE, strlen(COUNTS_LINE)) != 0)
        return;
    char *rest;
    const uint64_t in_buffer = strtoull(line + strlen(COUNTS_LINE), &rest, 10);
    const uint64_t written = *rest == '/' ? strtoull(rest + 1, &rest, 10) : 0;
    input->overrun += written > in_buffer ? written - in_buffer : 0;
    if ((rest = strchr(rest, ':')))
        input->job->totals.cpus = MAX(input->job->totals.cpus, (uint32_t)strtoul(rest + 1, NULL, 10));
}

static void count_events(struct text_input *input)
{
    struct ftrace_job *job = input->job;
    struct ftrace_text_event event;
    enum ftrace_text_line kind;
    for (uint64_t offset = 0, line = 1; (kind = ftrace_text_read(&input->window, &offset, &event)); line++) {
        if (kind == FTRACE_TEXT_EVENT) {
            input->events++;
            job->totals.cpus = MAX(job->totals.cpus, event.cpu + 1);
        } else if (kind == FTRACE_TEXT_COMMENT) {
            read_counts(input, event.body);
        } else if (kind == FTRACE_TEXT_TOO_LONG) {
            diag_damage(job->diag, "%s:%" PRIu64 ": the line is lost: it is over %d MiB", input->store.name,
                        line, FTRACE_TEXT_LINE_MAX >> 20);
        } else if (input->events == 0) {
            diag_damage(job->diag,
                        "%s:%" PRIu64 ": the line is lost: it is not 'TASK-PID [CPU] SECONDS: EVENT'",
                        input->store.name, line);
        }
    }
    job->totals.in_buffer += input->events;
    job->totals.written += input->events + input->overrun;
    job->events += input->events;
    if (input->events == 0 && !input->store.failed)
        diag_warning(job->diag, "%s: no ftrace events", input->store.name);
}

struct text_input *text_input_open(struct ftrace_job *job, struct stores *stores, uint32_t store)
{
    struct text_input *input = malloc(sizeof *input);
    if (!input) {
        diag_no_memory(job->diag);
        return NULL;
    }
    *input = (struct text_input){
        .stream.step = step, .job = job, .store = windowed_store_of(stores, store, job->diag)};
    input->window = store_window_on(&input->store, READ_SIZE);
    count_events(input);
    if (advance(input, NULL) ? ftrace_add_stream(job, &input->stream) : !input->store.failed)
        return input;
    text_input_free(input);
    return NULL;
}

void text_input_free(struct text_input *input)
{
    if (input)
        store_window_release(&input->window);
    free(input);
}

void text_input_print_stats(const struct text_input *input, struct output *output)
{
    output_name(output, input->store.name);
    output_format(output, ": %" PRIu64 " events, %" PRIu64 " overrun\n", input->events, input->overrun);
}
