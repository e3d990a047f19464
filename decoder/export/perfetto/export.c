#include "decoder/export/perfetto/export.h"

#include <inttypes.h>

#include "decoder/export/perfetto/faults.h"
#include "decoder/export/perfetto/rows.h"
#include "decoder/reader/timeline/timeline.h"

struct exporter {
    struct timeline *timeline;
    struct rows rows;
    struct packets packets;
    uint64_t too_deep;
};

static bool start_event(struct exporter *exporter, const struct step *step, enum ut_event_type type,
                        struct row *row)
{
    if (!row || (!row->is_described && !rows_describe(&exporter->rows, row, &exporter->packets)))
        return false;
    const struct trace_process *process = step->record ? step->record->lane->process : row->track->process;
    packet_start_event(&exporter->packets, type, row->uuid,
                       hosts_time(&exporter->rows.hosts, process, step->time_ns));
    return true;
}

/* The title comes with it unless there is a `name`; an empty one gives none. */
static bool add_content(struct exporter *exporter, const struct step *step, const char *name)
{
    struct packets *packets = &exporter->packets;
    const struct track_event *event = step->event;
    if (event) {
        if (!name)
            packet_add_title(packets, event->category, event->name);
        packet_add_argument(packets, text_from("utrace_value"), &event->value);
        packet_add_extras(packets, event);
        return true;
    }
    const struct record_type *type = timeline_view(exporter->timeline, step->record, NULL);
    if (!type)
        return false;
    const struct text object = text_from(step->record->lane->info.object.name);
    if (!name || *name)
        packet_add_title(packets, object,
                         name                          ? text_from(name)
                         : type->layout && *type->name ? text_from(type->name)
                                                       : object);
    packet_add_record(packets, type, &exporter->timeline->view);
    return true;
}

static bool write_edge(struct exporter *exporter, const struct step *step)
{
    const struct slice *slice = step->slice;
    const char *span = slice->span ? slice->span->declared.name : NULL;
    struct row *row = rows_find(&exporter->rows, slice->track, false);
    if (row && (span || slice->sibling > 0))
        row = rows_sibling(&exporter->rows, row, span, slice->sibling);
    if (!start_event(exporter, step, step->kind == STEP_BEGIN ? UT_EVENT_BEGIN : UT_EVENT_END, row))
        return false;
    if (step->kind == STEP_BEGIN && !step->record)
        packet_add_title(&exporter->packets, text_from("utrace"), text_from("(begin lost)"));
    if (step->kind == STEP_END && slice->pair.state == PAIR_UNKNOWN)
        packet_add_number(&exporter->packets, "utrace_end_lost", VALUE_BOOL, true);
    return !step->record || add_content(exporter, step, step->kind == STEP_BEGIN ? span : "");
}

static bool write_counter(struct exporter *exporter, const struct step *step)
{
    struct row *row = rows_find(&exporter->rows, step->event->track, true);
    if (row)
        row->is_partial_sum = step->is_partial_sum;
    if (!start_event(exporter, step, UT_EVENT_COUNTER, row))
        return false;
    packet_add_title(&exporter->packets, (struct text){0}, step->event->name);
    packet_add_counter_value(&exporter->packets, &step->counter);
    packet_add_extras(&exporter->packets, step->event);
    return true;
}

static bool write_instant(struct exporter *exporter, const struct step *step)
{
    const struct record *record = step->record;
    const bool is_gap = step->kind == STEP_GAP;
    const struct track *track =
        step->event && !is_gap ? step->event->track
                               : tracks_thread(exporter->rows.tracks, record->lane->process, record->tid);
    if (!start_event(exporter, step, UT_EVENT_INSTANT, rows_find(&exporter->rows, track, false)))
        return false;
    if (!is_gap)
        return add_content(exporter, step, NULL);
    packet_add_title(&exporter->packets, text_from("utrace"), text_from("(records lost)"));
    packet_add_text(&exporter->packets, "object", text_from(record->lane->info.object.name));
    packet_add_number(&exporter->packets, "slots", VALUE_UINT, record->missed);
    return true;
}

/* What cannot be shown as it was meant becomes an instant, which Perfetto never drops. */
static bool write_step(void *context, const struct step *step)
{
    struct exporter *exporter = context;
    const struct slice *slice = step->slice;
    const bool is_edge = slice && (slice->kind != SLICE_STATE || slice->track->kind == TRACK_STATE);
    if (is_edge && slice->depth >= SLICE_DEPTH_MAX) {
        exporter->too_deep += step->kind == STEP_BEGIN;
        return true;
    }
    if (step->kind == STEP_END && (is_edge ? slice->pair.state == PAIR_OPEN : !step->record))
        return true;
    if (step->kind == STEP_RECORD && step->event && step->event->type == UT_EVENT_STATE &&
        step->event->track->kind == TRACK_STATE)
        return true;
    const bool ok = is_edge                                           ? write_edge(exporter, step)
                    : step->event && step->counter.type != VALUE_NONE ? write_counter(exporter, step)
                                                                      : write_instant(exporter, step);
    if (ok)
        packet_finish_event(&exporter->packets);
    if (!ok || exporter->packets.writer.failed)
        return diag_no_memory(exporter->timeline->trace->diag);
    return exporter->packets.output->error == 0;
}

static bool mark_faults(struct exporter *exporter, const struct filter *filter)
{
    const struct trace *trace = exporter->timeline->trace;
    for (size_t index = 0; index < trace->processes.count; index++) {
        const struct trace_process *process = trace->processes.items[index];
        if (!filter_takes_process(filter, process))
            continue;
        struct row *row = rows_find(&exporter->rows, tracks_process(exporter->rows.tracks, process), false);
        if (!row || !rows_describe(&exporter->rows, row, &exporter->packets))
            return false;
        faults_mark(&exporter->packets, &exporter->rows.hosts, process, row->uuid);
    }
    return !exporter->packets.writer.failed;
}

void perfetto_export(struct trace *trace, const struct filter *filter, struct output *output)
{
    struct diag *diag = trace->diag;
    struct exporter exporter = {timeline_open(trace, filter), .packets.output = output};
    const uint64_t errors = diag->errors;
    if (exporter.timeline && (exporter.timeline->spans = spans_create(trace, false)) &&
        diag->errors == errors &&
        (rows_init(&exporter.rows, exporter.timeline->tracks, trace) || diag_no_memory(diag))) {
        const struct hosts *hosts = &exporter.rows.hosts;
        const int64_t created_ns = hosts_time(hosts, hosts->first, hosts->first->identity.created_ns);
        packets_start(&exporter.packets, created_ns,
                      clock_clamp((__int128)created_ns + hosts->real_offset_ns));
        if (timeline_run(exporter.timeline, write_step, &exporter) && !mark_faults(&exporter, filter))
            diag_no_memory(diag);
    }
    if (exporter.too_deep > 0)
        diag_warning(diag, "%" PRIu64 " slices lie deeper than Perfetto can show, and are left out",
                     exporter.too_deep);
    if (exporter.packets.cut_events > 0)
        diag_warning(diag, "%" PRIu64 " events have more than 4 MiB of arguments, and are cut",
                     exporter.packets.cut_events);
    packets_release(&exporter.packets);
    rows_release(&exporter.rows);
    timeline_close(exporter.timeline);
}
