#include "decoder/reader/query/holes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "decoder/support/columns.h"
#include "schema/call_site_format.h"

enum {
    FILE_TIME_STEP_NS = 10 * 1000 * 1000 /* A file's time may be a tick of the kernel's clock early. */
};

static void warn_of_later_writes(const struct trace *trace, const struct trace_dump *dump)
{
    uint64_t newest = 0;
    for (size_t i = 0; i < dump->lanes.count; i++)
        newest = MAX(newest, dump->lanes.items[i].counts.newest_counter);
    const int64_t later_ns = clock_map_real_ns(&dump->process->clock, newest) - dump->core_ns;
    if (newest != 0 && later_ns > FILE_TIME_STEP_NS)
        diag_warning(trace->diag,
                     "%s: the records are not in the core, but come from this ring file, which has been "
                     "written since. "
                     "They reach %s past the core, and those of its moment may be overwritten",
                     dump->path, short_duration((uint64_t)later_ns).text);
}

static void warn_of_filtered_pack(const struct trace *trace, const struct filter *filter)
{
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        if (trace_pair(process, UT_PAIR_FILTERED) && filter_takes_process(filter, process)) {
            diag_warning(
                trace->diag,
                "%s: it was packed with filters, and the records that they left out count as overwritten",
                trace_newest_dump(process)->path);
            return;
        }
    }
}

static void warn_of_limits(const struct trace *trace, const struct filter *filter)
{
    const struct trace_lane *cramped = NULL;
    uint64_t count = 0, unkept = 0;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        if ((lane->info.flags & (UT_LANE_CRAMPED | UT_LANE_SHARED)) == UT_LANE_CRAMPED &&
            lane->counts.overwritten > 0 && filter_takes_process(filter, lane->process) &&
            filter_takes_lane(filter, &lane->info))
            cramped = count++ == 0 ? lane : cramped;
    }
    if (cramped)
        diag_warning(trace->diag,
                     "UTRACE_BUDGET had room for %" PRIu32 " records of '%s' in thread %" PRIu32
                     ", where msgNum asks for %u%s",
                     cramped->info.slot_count, cramped->info.object.name, cramped->info.tid,
                     cramped->info.object.min_records, count > 1 ? "; other lanes are short too" : "");
    for (size_t i = 0; i < trace->processes.count; i++) {
        if (filter_takes_process(filter, trace->processes.items[i]))
            unkept += trace_newest_dump(trace->processes.items[i])->status.unkept_records;
    }
    if (unkept > 0)
        diag_warning(trace->diag,
                     "%" PRIu64 " records of UtraceKeep came past its limit, and may have been overwritten. "
                     "A larger UTRACE_BUDGET keeps more",
                     unkept);
}

void warn_of_holes(const struct trace *trace, const struct filter *filter)
{
    warn_of_filtered_pack(trace, filter);
    for (size_t i = 0; i < trace->dumps.count; i++) {
        if (trace->dumps.items[i]->core_ns != 0 &&
            filter_takes_process(filter, trace->dumps.items[i]->process))
            warn_of_later_writes(trace, trace->dumps.items[i]);
    }
    warn_of_limits(trace, filter);
    const struct trace_lane *first = NULL;
    uint64_t count = 0, kept = 0, written = 0;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        if (!(lane->info.flags & UT_LANE_SHARED) || lane->counts.overwritten == 0 ||
            !filter_takes_process(filter, lane->process) || !filter_takes_lane(filter, &lane->info))
            continue;
        first = count++ == 0 ? lane : first;
        kept += lane->counts.kept;
        written += lane->counts.written;
    }
    if (first)
        diag_warning(trace->diag,
                     "threads had to share a lane of '%s' in pid %" PRIu32
                     "%s, where one may have overwritten the last "
                     "records of another; %" PRIu64 " of %" PRIu64
                     " such records are left. A larger UTRACE_BUDGET gives each thread its own",
                     first->info.object.name, first->process->identity.pid,
                     count > 1 ? ", and other lanes" : "", kept, written);
}
