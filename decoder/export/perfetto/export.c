#include "decoder/export/perfetto/export.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/export/perfetto/faults.h"
#include "decoder/export/perfetto/nesting.h"
#include "decoder/export/perfetto/struct_records.h"
#include "decoder/support/progress.h"

enum {
    PROGRESS_INTERVAL = 1 << 14
};

struct exporter {
    struct trace *trace;
    struct track_event_parser *parser;
    struct tracks *tracks;
    struct hosts hosts;
    struct rows rows;
    struct packets packets;
    struct nesting nesting;
    struct struct_records struct_records;
    bool *lane_has_started;
};

/* False for want of memory. */
typedef bool record_visitor(struct exporter *exporter, const struct record *record, int64_t recorded_ns);

/* What cannot be shown as it was meant becomes an instant, which Perfetto never drops. */
static enum ut_event_type type_in_export(const struct track_event *event)
{
    const bool is_unfit = event->type == UT_EVENT_UNKNOWN ||
                          (event->type == UT_EVENT_COUNTER && event->value.type == TRACK_VALUE_NONE) ||
                          (event->type == UT_EVENT_STATE && event->track->kind != TRACK_STATE);
    return is_unfit ? UT_EVENT_INSTANT : event->type;
}

static struct row *row_of(struct exporter *exporter, const struct track_event *event)
{
    return rows_find(&exporter->rows, event->track, type_in_export(event) == UT_EVENT_COUNTER);
}

static struct row *described(struct exporter *exporter, struct row *row)
{
    return row && (row->is_described || rows_describe(&exporter->rows, row, &exporter->packets)) ? row : NULL;
}

static struct row *thread_row(struct exporter *exporter, const struct record *record)
{
    const struct track *track = tracks_thread(exporter->tracks, record->lane->process, record->tid);
    return described(exporter, rows_find(&exporter->rows, track, false));
}

static bool survey_record(struct exporter *exporter, const struct record *record, int64_t recorded_ns)
{
    const struct track_event *event = track_event_parse(exporter->parser, record);
    const struct row *row = event ? row_of(exporter, event) : NULL;
    return row && nesting_survey(&exporter->nesting, record, recorded_ns, event, row);
}

static bool export_track_event(struct exporter *exporter, const struct record *record)
{
    const struct track_event *event = track_event_parse(exporter->parser, record);
    const struct row *row = event ? described(exporter, row_of(exporter, event)) : NULL;
    if (!row)
        return false;
    const int64_t time_ns = hosts_time(&exporter->hosts, record->lane->process, event->boot_ns);
    enum ut_event_type type = type_in_export(event);
    if (type == UT_EVENT_STATE) {
        nesting_end_state(&exporter->nesting, row, time_ns);
        if (event->name.size == 0)
            return true;
        type = UT_EVENT_BEGIN;
    }
    if ((type == UT_EVENT_BEGIN && !nesting_begin(&exporter->nesting, record, row, time_ns)) ||
        (type == UT_EVENT_END && !nesting_end(&exporter->nesting, record, row, time_ns)))
        return true;

    struct packets *packets = &exporter->packets;
    packet_start_event(packets, type, row->uuid, time_ns);
    if (type == UT_EVENT_COUNTER) {
        packet_add_title(packets, (struct track_text){NULL, 0}, event->name);
        packet_add_counter_value(packets, &event->value);
    } else {
        if (type != UT_EVENT_END)
            packet_add_title(packets, event->category, event->name);
        if (event->value.type != TRACK_VALUE_NONE)
            packet_add_argument(packets, text_of_string("utrace_value"), &event->value);
    }
    packet_add_extras(packets, event);
    packet_finish_event(packets);
    return true;
}

static bool mark_gap(struct exporter *exporter, const struct record *record, int64_t recorded_ns)
{
    const struct row *row = thread_row(exporter, record);
    if (!row)
        return false;
    packet_start_note(&exporter->packets, UT_EVENT_INSTANT, row->uuid, recorded_ns, "(records lost)");
    packet_add_text(&exporter->packets, "object", text_of_string(record->lane->info.object.name));
    packet_add_number(&exporter->packets, "slots", TRACK_VALUE_UINT, record->missed);
    packet_finish_event(&exporter->packets);
    return true;
}

static bool export_record(struct exporter *exporter, const struct record *record, int64_t recorded_ns)
{
    nesting_follow_lane(&exporter->nesting, record, recorded_ns);
    bool *has_started = &exporter->lane_has_started[record->lane->number];
    if (record->missed > 0 && *has_started && !mark_gap(exporter, record, recorded_ns))
        return false;
    *has_started = true;
    if (record_is_track_event(record))
        return export_track_event(exporter, record);

    const struct row *row = thread_row(exporter, record);
    if (!row)
        return false;
    packet_start_event(&exporter->packets, UT_EVENT_INSTANT, row->uuid, recorded_ns);
    struct_records_add(&exporter->struct_records, &exporter->packets, record);
    packet_finish_event(&exporter->packets);
    return true;
}

static bool visit_lanes(struct exporter *exporter, struct trace_lane *const *lanes, size_t count,
                        record_visitor *visit, const char *activity)
{
    struct merge *merge = merge_open(exporter->trace, lanes, count);
    if (!merge)
        return false;
    uint64_t slots = 0;
    for (size_t index = 0; index < count; index++)
        slots += lanes[index]->counts.kept;
    bool ok = true;
    const struct record *record;
    for (uint64_t done = 1; ok && exporter->packets.output->error == 0 && (record = merge_next(merge));
         done++) {
        const int64_t recorded_ns = hosts_time(&exporter->hosts, record->lane->process, record->boot_ns);
        ok = visit(exporter, record, recorded_ns) && !exporter->packets.writer.failed;
        if (done % PROGRESS_INTERVAL == 0)
            progress_show(activity, done, slots);
    }
    progress_clear();
    merge_close(merge);
    return ok;
}

static bool survey(struct exporter *exporter)
{
    const struct trace *trace = exporter->trace;
    ARRAY_OF(struct trace_lane *) lanes = {0};
    bool ok = true;
    for (size_t index = 0; ok && index < trace->lanes.count; index++)
        if (trace->lanes.items[index]->info.object.encoding == UT_ENCODING_TRACK_EVENT)
            ok = ARRAY_PUSH(&lanes, trace->lanes.items[index]);
    if (ok && lanes.count > 0)
        ok = visit_lanes(exporter, lanes.items, lanes.count, survey_record, "pairing slices");
    free(lanes.items);
    return ok;
}

static void start_timeline(struct exporter *exporter)
{
    const struct trace_process *first = exporter->trace->processes.items[0];
    const int64_t created_ns =
        clock_clamp((__int128)first->identity.created_ns - exporter->hosts.real_offset_ns);
    packets_start(&exporter->packets, created_ns,
                  clock_clamp((__int128)created_ns + exporter->hosts.real_offset_ns));
}

static bool mark_faults(struct exporter *exporter)
{
    for (size_t index = 0; index < exporter->trace->processes.count; index++) {
        const struct trace_process *process = exporter->trace->processes.items[index];
        const struct row *row =
            described(exporter, rows_find(&exporter->rows, tracks_process(exporter->tracks, process), false));
        if (!row)
            return false;
        faults_mark(&exporter->packets, &exporter->hosts, process, row->uuid);
    }
    return !exporter->packets.writer.failed;
}

static bool run(struct exporter *exporter)
{
    struct trace *trace = exporter->trace;
    exporter->tracks = track_event_parser_tracks(exporter->parser);
    rows_init(&exporter->rows, exporter->tracks, &exporter->hosts);
    exporter->nesting.packets = &exporter->packets;
    exporter->lane_has_started = calloc(trace->lanes.count + 1, sizeof *exporter->lane_has_started);
    if (!exporter->lane_has_started || !hosts_init(&exporter->hosts, trace) ||
        !nesting_start(&exporter->nesting, trace) || !survey(exporter))
        return false;
    start_timeline(exporter);
    return visit_lanes(exporter, trace->lanes.items, trace->lanes.count, export_record, "exporting") &&
           mark_faults(exporter);
}

bool perfetto_export(struct trace *trace, struct output *output)
{
    struct diag *diag = trace->diag;
    const uint64_t errors = diag->errors;
    struct exporter exporter = {
        .trace = trace, .parser = track_event_parser_create(diag), .packets.output = output};
    if (!exporter.parser)
        return false;
    if (!run(&exporter) && diag->errors == errors)
        diag_no_memory(diag);
    if (exporter.nesting.too_deep > 0)
        diag_warning(diag, "%" PRIu64 " slices lie deeper than Perfetto can show, and are left out",
                     exporter.nesting.too_deep);
    if (exporter.packets.cut_events > 0)
        diag_warning(diag, "%" PRIu64 " events have more than 4 MiB of arguments, and are cut",
                     exporter.packets.cut_events);

    free(exporter.lane_has_started);
    struct_records_release(&exporter.struct_records);
    nesting_release(&exporter.nesting);
    packets_release(&exporter.packets);
    rows_release(&exporter.rows);
    hosts_release(&exporter.hosts);
    track_event_parser_free(exporter.parser);
    return diag->errors == errors;
}
