#include "decoder/export/ftrace/from_htrace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/export/ftrace/bodies.h"
#include "decoder/reader/htrace/events.h"
#include "decoder/support/columns.h"

/* Boot times further apart than this are not one boot seen through a corrected wall clock. */
#define SAME_BOOT_NS INT64_C(10000000000)

struct cpu_stream {
    struct ftrace_stream stream;
    struct htrace_input *input;
    uint32_t cpu;
    struct htrace_cursor cursor;
};

struct htrace_input {
    struct ftrace_job *job;
    struct htrace *file;
    enum ftrace_event_set event_set;
    int64_t shift_ns; /* From the trace's clock to the chosen one. */
    uint64_t unknown_events;
    uint32_t first_unknown_kind;
    struct cpu_stream *streams; /* By CPU. */
    struct body_plan *plans[FTRACE_KIND_LAST + 1];
};

static bool write_body(struct htrace_input *input, const struct htrace_event *event, struct output *output)
{
    const struct body_plan *plan = event->kind <= FTRACE_KIND_LAST ? input->plans[event->kind] : NULL;
    if (!plan) {
        const struct ftrace_kind *kind = ftrace_kind_find(event->kind, input->event_set);
        if (!kind) {
            if (input->unknown_events++ == 0)
                input->first_unknown_kind = event->kind;
            body_write_unknown(event->kind, event->body, output);
            return true;
        }
        if (!(plan = input->plans[event->kind] = body_plan_create(kind, input->job->options->plain)))
            return diag_no_memory(input->job->diag);
    }
    body_write(plan, event->body, input->file, output);
    return true;
}

static bool advance(struct cpu_stream *stream)
{
    if (!htrace_cursor_advance(&stream->cursor))
        return false;
    const __int128 time_ns = (__int128)stream->cursor.event.time_ns + stream->input->shift_ns;
    stream->stream.time_ns = time_ns < 0 ? 0 : time_ns > UINT64_MAX ? UINT64_MAX : (uint64_t)time_ns;
    return true;
}

static bool step(struct ftrace_stream *base)
{
    struct cpu_stream *stream = (struct cpu_stream *)base;
    struct ftrace_lines *lines = &stream->input->job->lines;
    const struct htrace_event *event = &stream->cursor.event;
    struct ftrace_origin origin = {.time_ns = base->time_ns,
                                   .comm = event->comm.next,
                                   .comm_size = wire_size(event->comm),
                                   .pid = event->pid,
                                   .tgid = event->tgid,
                                   .cpu = stream->cpu};
    if (origin.comm_size == 0 && (origin.comm = htrace_thread_name(stream->input->file, event->pid)))
        origin.comm_size = strlen(origin.comm);
    ftrace_spell_flags(origin.flags, event->flags, event->preempt_count);
    ftrace_start_line(lines, &origin);
    const bool written = write_body(stream->input, event, &lines->output);
    output_char(&lines->output, '\n');
    return written && advance(stream);
}

/* Times change only when a clock was asked for, or when they must line up with those of dumps. */
static int64_t shift_to_chosen_clock(const struct ftrace_job *job, const struct htrace *file, bool has_dumps)
{
    const bool wants_mono = job->options->clock == FTRACE_CLOCK_MONO;
    const char *wanted = wants_mono ? "mono" : "boot", *other = wants_mono ? "boot" : "mono";
    if ((job->options->clock == FTRACE_CLOCK_DEFAULT && !has_dumps) || !*file->trace_clock ||
        strcmp(file->trace_clock, wanted) == 0)
        return 0;
    const uint64_t boot = file->clocks_ns[HTRACE_CLOCK_BOOT], mono = file->clocks_ns[HTRACE_CLOCK_MONOTONIC];
    const bool is_other = strcmp(file->trace_clock, other) == 0;
    if (is_other && boot != 0 && mono != 0)
        return (int64_t)(wants_mono ? mono - boot : boot - mono);
    diag_warning(job->diag, "%s: its times are on the '%s' clock, and cannot be moved to '%s'%s%s",
                 file->store.name, file->trace_clock, wanted, is_other ? "; try --clock " : "",
                 is_other ? other : "");
    return 0;
}

static void check_same_boot(const struct htrace *file, const struct trace *dumps)
{
    const uint64_t boot = file->clocks_ns[HTRACE_CLOCK_BOOT], real = file->clocks_ns[HTRACE_CLOCK_REAL];
    if (boot == 0 || real == 0)
        return;
    for (size_t i = 0; i < dumps->processes.count; i++) {
        const __int128 apart = (__int128)real - boot - dumps->processes.items[i]->clock.real_offset_ns;
        if (apart > -SAME_BOOT_NS && apart < SAME_BOOT_NS)
            return;
    }
    diag_warning(file->store.diag,
                 "%s: by the wall clock it is of another boot than the dumps, and may not line up",
                 file->store.name);
}

static void add_totals(struct ftrace_job *job, const struct htrace *file)
{
    const uint64_t start = file->read_events[HTRACE_PHASE_START], end = file->read_events[HTRACE_PHASE_END];
    job->totals.in_buffer += file->has_stats[HTRACE_PHASE_END] && end >= start ? end - start : file->events;
    job->totals.written += file->events;
    job->totals.cpus = MAX(job->totals.cpus, file->stats_cpu_count);
    job->events += file->events;
}

static bool add_streams(struct htrace_input *input)
{
    struct htrace *file = input->file;
    if (!(input->streams = calloc(file->cpus.count + 1, sizeof *input->streams)))
        return diag_no_memory(input->job->diag);
    for (uint32_t cpu = 0; cpu < file->cpus.count; cpu++) {
        if (file->cpus.items[cpu].events == 0)
            continue;
        struct cpu_stream *stream = &input->streams[cpu];
        *stream = (struct cpu_stream){.stream.step = step, .input = input, .cpu = cpu};
        htrace_cursor_start(&stream->cursor, file, cpu);
        if (advance(stream) && !ftrace_add_stream(input->job, &stream->stream))
            return false;
        input->job->totals.cpus = MAX(input->job->totals.cpus, cpu + 1);
    }
    return !file->store.failed;
}

struct htrace_input *htrace_input_open(struct ftrace_job *job, struct stores *stores, uint32_t store,
                                       const struct trace *dumps)
{
    struct htrace_input *input = calloc(1, sizeof *input);
    if (!input) {
        diag_no_memory(job->diag);
        return NULL;
    }
    input->job = job;
    const struct htrace *file = input->file = htrace_open(stores, store, job->diag);
    if (file) {
        input->event_set = job->options->has_event_set ? job->options->event_set
                                                       : ftrace_event_set_of_release(file->kernel_release);
        input->shift_ns = shift_to_chosen_clock(job, file, dumps != NULL);
        add_totals(job, file);
        if (file->events == 0)
            diag_warning(job->diag, "%s: no ftrace events; 'utrace info' lists what it holds",
                         file->store.name);
        else if (dumps)
            check_same_boot(file, dumps);
    }
    if (file && add_streams(input))
        return input;
    htrace_input_free(input);
    return NULL;
}

void htrace_input_free(struct htrace_input *input)
{
    if (!input)
        return;
    for (size_t cpu = 0; input->streams && cpu < input->file->cpus.count; cpu++)
        htrace_cursor_release(&input->streams[cpu].cursor);
    for (size_t kind = 0; kind < COUNT_OF(input->plans); kind++)
        free(input->plans[kind]);
    free(input->streams);
    htrace_free(input->file);
    free(input);
}

/* How far one of the kernel's counters rose during the recording. It starts again when the buffer is cleared.
 */
static void add_rise(struct columns *columns, const struct htrace_cpu *cpu, uint64_t start, uint64_t end)
{
    if (cpu->stats[HTRACE_PHASE_END].present)
        columns_add(columns, "%" PRIu64, end >= start ? end - start : end);
    else
        columns_add(columns, "-");
}

static void print_stats(const struct htrace_input *input, struct output *output)
{
    static const char *const titles[] = {"CPU",     "events",      "read", "overrun", "commit-overrun",
                                         "dropped", "overwritten", "left"};
    const struct htrace *file = input->file;
    output_name(output, file->store.name);
    output_format(output, ": %" PRIu64 " events, %" PRIu64 " of unknown kinds; event set %s\n", file->events,
                  input->unknown_events, ftrace_event_set_name(input->event_set));
    struct columns columns = {.alignment = "rrrrrrrr"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        columns_add(&columns, "%s", titles[i]);
    for (size_t number = 0; number < file->cpus.count; number++) {
        const struct htrace_cpu *cpu = &file->cpus.items[number];
        const struct htrace_cpu_stats *start = &cpu->stats[HTRACE_PHASE_START],
                                      *end = &cpu->stats[HTRACE_PHASE_END];
        if (cpu->events == 0 && cpu->overwritten == 0 && !start->present && !end->present)
            continue;
        columns_add(&columns, "%zu", number);
        columns_add(&columns, "%" PRIu64, cpu->events);
        add_rise(&columns, cpu, start->read_events, end->read_events);
        add_rise(&columns, cpu, start->overrun, end->overrun);
        add_rise(&columns, cpu, start->commit_overrun, end->commit_overrun);
        add_rise(&columns, cpu, start->dropped, end->dropped);
        columns_add(&columns, "%" PRIu64, cpu->overwritten);
        add_rise(&columns, cpu, 0, end->entries);
    }
    columns_finish(&columns, "  ", output, input->job->diag);
}

void htrace_input_report(const struct htrace_input *input, struct output *stats)
{
    if (input->unknown_events > 0)
        diag_warning(input->job->diag,
                     "%s: %" PRIu64
                     " events are of unknown kinds, and are named by number, as in unknown_%" PRIu32,
                     input->file->store.name, input->unknown_events, input->first_unknown_kind);
    if (stats)
        print_stats(input, stats);
}
