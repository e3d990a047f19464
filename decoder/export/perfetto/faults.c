#include "decoder/export/perfetto/faults.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TITLE_SIZE = 64
};

struct marker {
    struct packets *packets;
    const struct hosts *hosts;
    const struct trace_process *process;
    uint64_t track_uuid;
};

static void start_mark(const struct marker *marker, int64_t real_ns, const char *title)
{
    packet_start_note(marker->packets, UT_EVENT_INSTANT, marker->track_uuid,
                      hosts_time(marker->hosts, marker->process, real_ns), title);
}

static void add_count(struct packets *packets, const char *name, uint64_t count)
{
    if (count != 0)
        packet_add_number(packets, name, VALUE_UINT, count);
}

static void finish_mark(const struct marker *marker, const struct trace_dump *dump, uint32_t tid)
{
    add_count(marker->packets, "tid", tid);
    add_count(marker->packets, "dropped_records", dump->status.dropped_records);
    add_count(marker->packets, "trimmed_events", dump->status.trimmed_events);
    packet_add_text(marker->packets, "file", text_from(dump->path));
    packet_finish_event(marker->packets);
}

static void mark_dump(const struct marker *marker, const struct trace_dump *dump)
{
    const bool is_fault = dump->cause.reason == UT_REASON_EVENT || dump->cause.reason == UT_REASON_TRIGGER;
    char title[TITLE_SIZE];
    snprintf(title, sizeof title, "%s%s%.*s", is_fault ? "fault" : "dump", dump->cause.name[0] ? ": " : "",
             (int)sizeof dump->cause.name, dump->cause.name);
    start_mark(marker, dump->cause.taken_ns, title);
    finish_mark(marker, dump, dump->cause.tid);
}

static void mark_signal(const struct marker *marker, const struct trace_dump *dump)
{
    char title[TITLE_SIZE];
    snprintf(title, sizeof title, "fault: signal %" PRIu32, dump->status.fault_signal);
    start_mark(marker, clock_map_real_ns(&marker->process->clock, dump->status.fault_counter), title);
    packet_add_number(marker->packets, "address", VALUE_POINTER, dump->status.fault_address);
    packet_add_number(marker->packets, "code", VALUE_INT, (uint64_t)(int64_t)dump->status.fault_code);
    finish_mark(marker, dump, dump->status.fault_tid);
}

/* Nothing recorded the moment, so the mark stands at the last sign of life. */
static void mark_death(const struct marker *marker, const struct trace_dump *dump)
{
    const struct trace_process *process = marker->process;
    int64_t last_ns = process->fault_ns;
    for (size_t index = 0; index < process->lanes.count; index++) {
        const struct ut_lane_counts *counts = &process->lanes.items[index]->counts;
        const int64_t newest_ns = clock_map_real_ns(&process->clock, counts->newest_counter);
        if (counts->kept > 0 && newest_ns > last_ns)
            last_ns = newest_ns;
    }
    char title[TITLE_SIZE] = "fault: killed";
    if (dump->status.exited)
        snprintf(title, sizeof title, "%sexit status %u", dump->status.exit_status != 0 ? "fault: " : "",
                 dump->status.exit_status);
    start_mark(marker, last_ns, title);
    finish_mark(marker, dump, 0);
}

void faults_mark(struct packets *packets, const struct hosts *hosts, const struct trace_process *process,
                 uint64_t track_uuid)
{
    const struct marker marker = {packets, hosts, process, track_uuid};
    for (size_t index = 0; index < process->dumps.count; index++)
        if (process->dumps.items[index]->cause.liveness != UT_LIVENESS_DEAD)
            mark_dump(&marker, process->dumps.items[index]);
    const struct trace_dump *newest = trace_newest_dump(process);
    if (newest->status.fault_signal != 0)
        mark_signal(&marker, newest);
    else if (newest->cause.liveness == UT_LIVENESS_DEAD)
        mark_death(&marker, newest);
}
