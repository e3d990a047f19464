#include "decoder/export/ftrace/from_dumps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/export/common/value_print.h"
#include "decoder/support/columns.h"
#include "decoder/support/progress.h"

struct lane_input {
    uint64_t shown;
    uint64_t written;
    int64_t clock_zero_ns; /* Unix time, so that a line needs nothing of the process. */
    uint32_t tid;
    char comm[FTRACE_COMM_WIDTH]; /* A short one is copied here, so that a line needs nothing of the lane. */
    struct ftrace_origin origin;  /* Of its last line. Its comm is null before the first. */
};

/* The header comes first, and must count what can really be read. */
static bool count_records(struct dump_input *input, struct trace_lane *lane)
{
    struct lane_input *counts = &input->lanes[lane->number];
    struct merge *merge = merge_open(input->timeline->trace, &lane, 1);
    uint64_t records = 0;
    for (const struct record *record; merge && (record = merge_next(merge)); records++)
        counts->shown += selection_takes(input->timeline->selection, record);
    merge_close(merge);
    /* A lane counts slots, of which a record may take several: so this is an upper bound for those. */
    counts->written = records + lane->counts.overwritten + lane->counts.torn;
    input->job->totals.in_buffer += counts->shown;
    input->job->totals.written += counts->written;
    return merge != NULL;
}

bool dump_input_open(struct dump_input *input, struct ftrace_job *job, struct trace *trace)
{
    input->job = job;
    if (!(input->timeline = timeline_open(trace, job->options->filter)))
        return false;
    input->timeline->needs_one_order = true;
    input->markers = (struct markers){&job->lines, .timeline = input->timeline};
    input->labels.value_size = sizeof(struct literal *);
    if (!(input->pool = calloc(1, sizeof *input->pool)) ||
        !(input->lanes = calloc(trace->lanes.count + 1, sizeof *input->lanes)) ||
        !hosts_init(&input->hosts, trace))
        return diag_no_memory(job->diag);
    if (table_count(&input->hosts.by_boot) > 1)
        diag_warning(job->diag,
                     "the dumps are of %u hosts or boots; their wall clocks put them on the clock of '%s'",
                     table_count(&input->hosts.by_boot), input->hosts.first->identity.host);
    const struct selection_scope *scope = selection_scope(input->timeline->selection);
    for (size_t i = 0; i < trace->lanes.count; i++)
        input->lanes[i].clock_zero_ns = hosts_zero_ns(&input->hosts, trace->lanes.items[i]->process);
    const uint64_t before = job->totals.written;
    for (size_t i = 0; i < scope->lanes.count; i++) {
        if (!count_records(input, scope->lanes.items[i]))
            return false;
        progress_show("counting", i, scope->lanes.count);
    }
    if (job->totals.written == before && scope->lanes.count == trace->lanes.count)
        diag_warning(job->diag, "the dumps hold no records");
    job->totals.cpus = MAX(job->totals.cpus, 1);
    return true;
}

void dump_input_release(struct dump_input *input)
{
    markers_release(&input->markers);
    hosts_release(&input->hosts);
    timeline_close(input->timeline);
    for (uint32_t i = 0; i < table_count(&input->labels); i++)
        free(*(struct literal **)table_value(&input->labels, i));
    table_release(&input->labels);
    if (input->pool)
        table_release(&input->pool->kept);
    free(input->pool);
    free(input->lanes);
}

/* Viewers know a thread only by its id, so no two get the same. Null for want of memory. */
static struct ftrace_origin *origin_of(struct dump_input *input, const struct record *record, uint32_t tid)
{
    struct lane_input *last = &input->lanes[record->lane_number];
    if (last->origin.comm && last->tid == tid)
        return &last->origin;
    const struct trace_lane *lane = record->lane;
    const struct ut_process *identity = &lane->process->identity;
    const struct host_thread *first = hosts_thread(&input->hosts, lane->process, identity->pid);
    const struct host_thread *thread = hosts_thread(&input->hosts, lane->process, tid);
    if (!first || !thread)
        return NULL;
    /* A shared lane does not know its writers' names. */
    const char *comm = tid == lane->info.tid ? lane->info.thread_name
                       : thread->name        ? thread->name
                       : thread == first     ? identity->name
                                             : "";
    last->tid = tid;
    last->origin = (struct ftrace_origin){
        .comm = comm, .comm_size = strlen(comm), .pid = (int32_t)thread->id, .tgid = (int32_t)first->id};
    if (last->origin.comm_size <= sizeof last->comm)
        last->origin.comm = memcpy(last->comm, comm, last->origin.comm_size);
    return &last->origin;
}

static uint64_t text_time(const struct dump_input *input, const struct record *record, int64_t unix_ns)
{
    const int64_t boot_ns = clock_clamp((__int128)unix_ns - input->lanes[record->lane_number].clock_zero_ns);
    if (input->job->options->clock != FTRACE_CLOCK_MONO)
        return (uint64_t)boot_ns;
    const struct trace_process *process = record->lane->process;
    const bool is_first_host =
        input->hosts.of_process.items[process->number]->real_offset_ns == input->hosts.real_offset_ns;
    const struct clock_map *clock = is_first_host ? &process->clock : &input->hosts.first->clock;
    return (uint64_t)clock_clamp((__int128)boot_ns - clock_map_suspended_ns(clock, boot_ns));
}

/* To ftrace's readers an event's name is one word. */
static void write_title(struct output *output, const char *name)
{
    char *at = output_reserve(output, STRING_ROOM);
    output_commit(output, put_bare(at, *name ? name : "record"));
    for (; at < output->next; at++)
        *at = (char)(*at == ' ' ? '_' : *at);
    output_char(output, ':');
}

/* Of a struct that has a name. Null for want of memory. */
static const struct literal *labels_of(struct dump_input *input, const struct record_type *type)
{
    if (type == input->last_type)
        return input->last_labels;
    struct literal **labels = table_put(&input->labels, &type, sizeof type);
    if (labels && !*labels && (*labels = calloc(type->fields.count + 1, sizeof **labels))) {
        struct value_printer draft = {literal_draft(input->pool), .syntax = SYNTAX_TEXT};
        for (uint32_t i = 0; i <= type->fields.count; i++) {
            if (i == 0)
                write_title(draft.output, type->name);
            else
                value_print_label(&draft, text_from(type->fields.items[i - 1].name));
            if (!((*labels)[i] = literal_keep(input->pool)).text)
                return NULL;
        }
    }
    input->last_type = type;
    return input->last_labels = labels ? *labels : NULL;
}

static void write_fields(struct output *output, const struct literal *labels, const struct record_type *type,
                         struct record_view *view)
{
    output_literal(output, *labels++);
    for (uint32_t i = 0; i < type->fields.count; i++) {
        const struct ut_field *field = type->fields.items[i].field;
        struct value value;
        column_load(&type->fields.items[i], view, &value);
        if (value.type != VALUE_NONE)
            output_literal(output, labels[i]);
        if (value.type == VALUE_UINT && field->type != UT_TYPE_CHAR && field->naming == UT_NAMING_NONE &&
            !field->unit && (field->show == UT_SHOW_DEC || field->show == UT_SHOW_HEX)) {
            char *to = output_reserve(output, NUMBER_ROOM);
            output_commit(output, field->show == UT_SHOW_DEC ? fast_unsigned(to, value.as_uint)
                                                             : fast_hex(to, value.as_uint));
        } else {
            value_print(&(struct value_printer){output, .syntax = SYNTAX_TEXT}, &value);
        }
    }
}

static bool write_struct(struct dump_input *input, const struct record *record,
                         const struct ftrace_origin *origin)
{
    const struct record_type *type = timeline_view(input->timeline, record, NULL);
    const bool is_named = type && type->layout && *type->name;
    const struct literal *labels = is_named ? labels_of(input, type) : NULL;
    if (!type || (is_named && !labels))
        return false;
    struct output *output = &input->job->lines.output;
    ftrace_start_line(&input->job->lines, origin);
    if (is_named) {
        write_fields(output, labels, type, &input->timeline->view);
    } else {
        write_title(output, record->lane->info.object.name);
        value_print_content(output, type, &input->timeline->view);
    }
    output_char(output, '\n');
    return true;
}

static bool write_step(void *context, const struct step *step)
{
    struct dump_input *input = context;
    const struct slice *slice = step->slice;
    if (step->kind == STEP_GAP || (step->kind == STEP_BEGIN && !step->record))
        return true;
    /* An end must have the pid of its begin. */
    const struct record *record = step->record;
    if (slice && slice->pair.begin.lane &&
        (!record || record->lane->process != slice->pair.begin.lane->process))
        record = &slice->pair.begin;
    const struct track *track = slice ? slice->track : step->event ? step->event->track : NULL;
    struct ftrace_origin *origin =
        origin_of(input, record, track && track->kind == TRACK_THREAD ? track->tid : record->tid);
    if (!origin)
        return diag_no_memory(input->job->diag);
    /* Processes measure the monotonic clock's offset a few nanoseconds apart. */
    if (!slice || step->kind == STEP_BEGIN || slice->pair.state != PAIR_OPEN)
        input->time_ns = MAX(input->time_ns, text_time(input, record, step->time_ns));
    origin->time_ns = input->time_ns;
    return ftrace_write_streams(input->job, input->time_ns) &&
           ((track ? markers_write(&input->markers, step, origin) : write_struct(input, record, origin)) ||
            diag_no_memory(input->job->diag));
}

void dump_input_write(struct dump_input *input)
{
    input->timeline->by_lane = input->lanes;
    input->timeline->by_lane_size = sizeof *input->lanes;
    if (timeline_run(input->timeline, write_step, input) && input->markers.unknown_ends > 0)
        diag_warning(input->job->diag,
                     "the true ends of %" PRIu64
                     " slices may have been overwritten; --to perfetto marks which",
                     input->markers.unknown_ends);
}

void dump_input_print_stats(const struct dump_input *input, struct output *output)
{
    static const char *const titles[] = {"pid", "tid", "object", "kept", "written", "overwritten"};
    output_string(output, "dumps:\n");
    struct columns columns = {.alignment = "rrlrrr"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        columns_add(&columns, "%s", titles[i]);
    for (size_t i = 0; i < input->timeline->trace->lanes.count; i++) {
        const struct trace_lane *lane = input->timeline->trace->lanes.items[i];
        if (input->lanes[i].written == 0)
            continue;
        columns_add(&columns, "%" PRIu32, lane->process->identity.pid);
        columns_add(&columns, lane->info.flags & UT_LANE_SHARED ? "shared" : "%" PRIu32, lane->info.tid);
        columns_add(&columns, "%s", lane->info.object.name);
        columns_add(&columns, "%" PRIu64, input->lanes[i].shown);
        columns_add(&columns, "%" PRIu64, input->lanes[i].written);
        columns_add(&columns, "%" PRIu64, lane->counts.overwritten);
    }
    columns_finish(&columns, "  ", output, input->job->diag);
}
