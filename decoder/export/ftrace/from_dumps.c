#include "decoder/export/ftrace/from_dumps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/export/ftrace/own_time_events.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/support/columns.h"
#include "decoder/support/progress.h"

enum {
    RECORDS_PER_PROGRESS = 1 << 16
};

struct lane_input {
    uint64_t records;
    char *titles[UT_BUFFER_TYPES + 1]; /* By buffer type; the last is for records with no layout. */
};

struct dump_input {
    struct ftrace_stream stream;
    struct ftrace_job *job;
    struct trace *trace;
    const struct trace_process *first_booted; /* Its clock is that of the text. */
    struct lane_input *lanes;
    uint64_t records;
    struct record_printer *printer;
    struct track_event_parser *parser;
    struct origins origins;
    struct markers *markers;
    struct stamped stamped;
    struct merge *merge;
    const struct record *record;
};

static bool share_boot(const struct trace_process *a, const struct trace_process *b)
{
    return strcmp(a->identity.boot_id, b->identity.boot_id) == 0 &&
           (*a->identity.boot_id || strcmp(a->identity.host, b->identity.host) == 0);
}

/*
 * Records are merged by Unix time. Giving all processes of one boot the same offset to it makes that the
 * order of the boot clock, even if the wall clock was stepped between them.
 */
static void align_clocks(struct dump_input *input)
{
    struct trace_process *const *processes = input->trace->processes.items;
    size_t boots = 0;
    for (size_t i = 0; i < input->trace->processes.count; i++) {
        size_t peer = i;
        while (peer > 0 && !share_boot(processes[peer - 1], processes[i]))
            peer--;
        if (peer > 0)
            processes[i]->clock.real_offset_ns = processes[peer - 1]->clock.real_offset_ns;
        else if (boots++ == 0 ||
                 processes[i]->clock.real_offset_ns < input->first_booted->clock.real_offset_ns)
            input->first_booted = processes[i];
    }
    if (boots > 1)
        diag_warning(input->job->diag,
                     "the dumps are of %zu hosts or boots; their wall clocks put them on the clock of '%s'",
                     boots, input->first_booted->identity.host);
}

static uint64_t text_time(const struct dump_input *input, const struct trace_process *process,
                          int64_t unix_ns)
{
    const struct clock_map *clock = &input->first_booted->clock;
    const int64_t boot_ns = clock_clamp((__int128)unix_ns - clock->real_offset_ns);
    if (input->job->options->clock != FTRACE_CLOCK_MONO)
        return (uint64_t)boot_ns;
    if (process->clock.real_offset_ns == clock->real_offset_ns)
        clock = &process->clock;
    return (uint64_t)clock_clamp((__int128)boot_ns - clock_map_suspended_ns(clock, boot_ns));
}

static const char *name_of(const struct track_event *event)
{
    return event->name.bytes ? event->name.bytes : "";
}

static bool preview_track_event(struct dump_input *input, const struct record *record)
{
    const struct track_event *event = track_event_parse(input->parser, record);
    if (!event)
        return false;
    if (event->type == UT_EVENT_COUNTER && !markers_expect_counter(input->markers, event->track))
        return diag_no_memory(input->job->diag);
    if (event->stamp != TRACK_STAMP_CONVERTED)
        return true;
    const struct marker marker =
        marker_of(record, event, text_time(input, record->lane->process, event->time_ns));
    return stamped_add(&input->stamped, &marker, name_of(event));
}

/* A lane counts slots, of which a track event may take several: so this is an upper bound for those. */
static uint64_t records_written(const struct dump_input *input, const struct trace_lane *lane)
{
    if (lane->info.object.encoding != UT_ENCODING_TRACK_EVENT)
        return lane->counts.written;
    return input->lanes[lane->number].records + lane->counts.overwritten + lane->counts.torn;
}

static bool preview_lanes(struct dump_input *input, struct trace_lane *const *lanes, size_t count)
{
    struct merge *merge = merge_open(input->trace, lanes, count);
    if (!merge)
        return false;
    bool ok = true;
    for (const struct record *record; ok && (record = merge_next(merge));) {
        input->lanes[record->lane->number].records++;
        ok = !record_is_track_event(record) || preview_track_event(input, record);
        if (++input->records % RECORDS_PER_PROGRESS == 0)
            progress_show("reading", input->records, 0);
    }
    merge_close(merge);
    return ok;
}

/* The header comes first, and must count what can really be read. Only track events need merging for that. */
static bool preview(struct dump_input *input)
{
    struct trace *trace = input->trace;
    struct ftrace_job *job = input->job;
    ARRAY_OF(struct trace_lane *) event_lanes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        if (trace->lanes.items[i]->info.object.encoding == UT_ENCODING_TRACK_EVENT)
            ok = ARRAY_PUSH(&event_lanes, trace->lanes.items[i]) || diag_no_memory(job->diag);
        else
            ok = preview_lanes(input, &trace->lanes.items[i], 1);
    }
    ok = ok && (event_lanes.count == 0 || preview_lanes(input, event_lanes.items, event_lanes.count));
    free(event_lanes.items);
    for (size_t i = 0; i < trace->lanes.count; i++)
        job->totals.written += records_written(input, trace->lanes.items[i]);
    job->totals.in_buffer += input->records;
    job->totals.cpus = MAX(job->totals.cpus, 1);
    job->events += input->records;
    if (ok && input->records == 0)
        diag_warning(job->diag, "the dumps hold no records");
    return ok && stamped_flush(&input->stamped);
}

/* "name:". To ftrace's readers an event's name is one word. */
static char *make_title(const char *name)
{
    char *escaped = escape_copy(*name ? name : "record", ESCAPE_BARE), *title;
    if (!escaped)
        return NULL;
    for (char *at = escaped; (at = strchr(at, ' '));)
        *at = '_';
    const int size = asprintf(&title, "%s:", escaped);
    free(escaped);
    return size >= 0 ? title : NULL;
}

static bool write_struct(struct dump_input *input, const struct record *record)
{
    const struct ut_layout *layout = record_layout(record);
    char **title = &input->lanes[record->lane->number].titles[layout ? record->buffer_type : UT_BUFFER_TYPES];
    if (!*title &&
        !(*title = make_title(layout && *layout->name ? layout->name : record->lane->info.object.name)))
        return diag_no_memory(input->job->diag);
    struct ftrace_lines *lines = &input->job->lines;
    origins_start_line(&input->origins, record->lane, record->tid, input->stream.time_ns);
    output_string(&lines->output, *title);
    const bool written = record_printer_fields(input->printer, record);
    output_char(&lines->output, '\n');
    return written;
}

static bool write_track_event(struct dump_input *input, const struct record *record)
{
    const struct track_event *event = track_event_parse(input->parser, record);
    if (!event)
        return false;
    if (record->missed > 0)
        markers_note_gap(input->markers, record->lane, record->tid, input->stream.time_ns);
    if (event->stamp == TRACK_STAMP_CONVERTED)
        return true;
    const struct marker marker = marker_of(record, event, input->stream.time_ns);
    return markers_write(input->markers, &marker, name_of(event)) || diag_no_memory(input->job->diag);
}

static bool advance(struct dump_input *input)
{
    if (!(input->record = merge_next(input->merge)))
        return false;
    /* Processes measure the monotonic clock's offset a few nanoseconds apart. */
    const uint64_t time_ns = text_time(input, input->record->lane->process, input->record->time_ns);
    input->stream.time_ns = MAX(input->stream.time_ns, time_ns);
    return true;
}

static bool step(struct ftrace_stream *stream)
{
    struct dump_input *input = (struct dump_input *)stream;
    const struct record *record = input->record;
    return (record_is_track_event(record) ? write_track_event(input, record) : write_struct(input, record)) &&
           advance(input);
}

static bool start(struct dump_input *input)
{
    struct ftrace_job *job = input->job;
    struct trace *trace = input->trace;
    align_clocks(input);
    if (!(input->printer = record_printer_create(trace, &(struct print_options){0}, &job->lines.output)) ||
        !(input->parser = track_event_parser_create(job->diag)))
        return false;
    input->lanes = calloc(trace->lanes.count + 1, sizeof *input->lanes);
    input->markers = markers_create(&input->origins, trace, track_event_parser_tracks(input->parser));
    if (!input->lanes || !input->markers || !origins_init(&input->origins, &job->lines, trace))
        return diag_no_memory(job->diag);
    input->stamped = (struct stamped){.job = job, .stores = trace->stores, .markers = input->markers};
    if (!preview(input) || !(input->merge = merge_open(trace, trace->lanes.items, trace->lanes.count)))
        return false;
    return !advance(input) || ftrace_add_stream(job, &input->stream);
}

struct dump_input *dump_input_open(struct ftrace_job *job, struct trace *trace)
{
    struct dump_input *input = malloc(sizeof *input);
    if (!input) {
        diag_no_memory(job->diag);
        return NULL;
    }
    *input = (struct dump_input){.stream.step = step, .job = job, .trace = trace};
    if (start(input))
        return input;
    dump_input_free(input);
    return NULL;
}

void dump_input_free(struct dump_input *input)
{
    if (!input)
        return;
    if (input->merge)
        merge_close(input->merge);
    stamped_release(&input->stamped);
    markers_free(input->markers);
    origins_release(&input->origins);
    track_event_parser_free(input->parser);
    record_printer_free(input->printer);
    for (size_t i = 0; input->lanes && i < input->trace->lanes.count; i++) {
        for (size_t type = 0; type < COUNT_OF(input->lanes[i].titles); type++)
            free(input->lanes[i].titles[type]);
    }
    free(input->lanes);
    free(input);
}

static void print_stats(const struct dump_input *input, struct output *output)
{
    static const char *const titles[] = {"pid", "tid", "object", "kept", "written", "overwritten"};
    output_string(output, "dumps:\n");
    struct columns columns = {.alignment = "rrlrrr"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        columns_add(&columns, "%s", titles[i]);
    for (size_t i = 0; i < input->trace->lanes.count; i++) {
        const struct trace_lane *lane = input->trace->lanes.items[i];
        if (lane->counts.written == 0)
            continue;
        columns_add(&columns, "%" PRIu32, lane->process->identity.pid);
        if (lane->info.flags & UT_LANE_SHARED)
            columns_add(&columns, "shared");
        else
            columns_add(&columns, "%" PRIu32, lane->info.tid);
        columns_add(&columns, "%s", lane->info.object.name);
        columns_add(&columns, "%" PRIu64, input->lanes[i].records);
        columns_add(&columns, "%" PRIu64, records_written(input, lane));
        columns_add(&columns, "%" PRIu64, lane->counts.overwritten);
    }
    columns_finish(&columns, "  ", output, input->job->diag);
}

void dump_input_report(const struct dump_input *input, struct output *stats)
{
    if (input->origins.out_of_memory)
        diag_no_memory(input->job->diag);
    if (stats)
        print_stats(input, stats);
}
