#include "decoder/export/info/info.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NS_PER_SECOND INT64_C(1000000000)

void info_next_line(struct output *output, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        output->error = ENOMEM;
        return;
    }
    output_char(output, '\n');
    output_name(output, text);
    free(text);
}

struct time_text {
    char text[64];
};

/* In local time, as `utrace decode` has it. */
static struct time_text format_time(int64_t unix_ns, const char *format)
{
    struct time_text result = {"?"};
    const int64_t ns = clock_clamp(unix_ns);
    const time_t seconds = ns / NS_PER_SECOND;
    struct tm parts;
    if (localtime_r(&seconds, &parts)) {
        const size_t length = strftime(result.text, sizeof result.text, format, &parts);
        snprintf(result.text + length, sizeof result.text - length, ".%06" PRId64, ns % NS_PER_SECOND / 1000);
    }
    return result;
}

static void print_cause(struct output *output, const struct ut_cause *cause)
{
    info_next_line(output, "  reason    %s%s%s", reason_word(cause->reason), *cause->name ? " " : "",
                   cause->name);
    if (cause->tid != 0)
        output_format(output, ", by thread %" PRIu32, cause->tid);
    output_format(output, ", at %s", format_time(cause->taken_ns, "%F %T").text);
}

static void print_end(struct output *output, const struct trace_dump *dump)
{
    const struct ut_status *status = &dump->status;
    info_next_line(output, "  end       ");
    if (status->fault_signal != 0)
        output_format(
            output, "%s, code %" PRId32 ", address 0x%" PRIx64 ", in thread %" PRIu32 ", at %s",
            signal_word(status->fault_signal).text, status->fault_code, status->fault_address,
            status->fault_tid,
            format_time(clock_map_real_ns(&dump->process->clock, status->fault_counter), "%F %T").text);
    else if (status->exited)
        output_format(output, "exit with status %u", status->exit_status);
    else if (dump->cause.liveness == UT_LIVENESS_DEAD)
        output_string(
            output, "without exit(): it was killed, crashed with no crash handler, or called _exit or exec");
    else
        output_string(output, dump->cause.liveness == UT_LIVENESS_ALIVE ? "none: the process was alive"
                                                                        : "not recorded");
}

static void print_identity(struct output *output, const struct trace_dump *dump)
{
    const struct trace_process *process = dump->process;
    const struct ut_process *identity = &process->identity;
    info_next_line(output, "  process   %s, pid %" PRIu32 " (%s %" PRIu32 ", uid %" PRIu32 ") on %s (%s)",
                   identity->name, identity->pid, dump->status.forked ? "forked from" : "parent",
                   identity->parent_pid, identity->uid, identity->host, machine_word(identity->machine));
    info_next_line(output, "  command   %s", identity->command);
    for (size_t i = 0; i < process->pairs.count; i++) {
        output_string(output, i == 0 ? "\n  identity  " : " ");
        output_name(output, process->pairs.items[i].key);
        output_char(output, '=');
        output_name(output, process->pairs.items[i].value);
    }
    info_next_line(output, "  ring      %016" PRIx64 ", made at %s, budget %s, %s%s", identity->ring_id,
                   format_time(identity->created_ns, "%F %T").text, short_size(identity->budget).text,
                   backing_word(identity->backing),
                   identity->backing == UT_BACKING_FILE ? ""
                                                        : ": its records would not have survived a kill");
}

static void print_clock(struct output *output, const struct trace_process *process, uint64_t hz)
{
    info_next_line(output, "  clock     %s at %.3f MHz, %zu anchors",
                   counter_word(process->identity.counter_kind), (double)hz / 1e6,
                   process->clock.anchors.count);
    if (process->clock.wall_step_ns != 0)
        output_format(output, "; the wall clock was stepped by %.6f s",
                      (double)process->clock.wall_step_ns / 1e9);
}

static void print_status(struct output *output, const struct trace_dump *dump)
{
    const struct ut_status *status = &dump->status;
    info_next_line(output,
                   "  status    %" PRIu64 " records dropped, %" PRIu64 " events trimmed; %" PRIu64
                   " reports suppressed, %" PRIu64 " failed; %" PRIu64 " dumps removed",
                   status->dropped_records, status->trimmed_events, status->suppressed_reports,
                   status->failed_reports, status->removed_dumps);
    if (dump->kept_records != 0 || status->unkept_records != 0)
        info_next_line(output, "  kept      %" PRIu64 " records until they are released", dump->kept_records);
    if (status->unkept_records != 0)
        output_format(output, "; %" PRIu64 " more came past the limit, and were ordinary ones",
                      status->unkept_records);
    if (dump->damaged)
        info_next_line(output, "  damage    blocks of this dump are missing or damaged");
    if (dump->end.damaged_extents != 0 || dump->end.lost_extents != 0)
        info_next_line(
            output, "  missing   %" PRIu32 " damaged extents of the ring, and %" PRIu32 " in volatile memory",
            dump->end.damaged_extents, dump->end.lost_extents);
}

static void print_fields(struct output *output, const struct ut_layout *layout)
{
    output_char(output, '{');
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct ut_field *field = &layout->fields[i];
        output_string(output, i > 0 ? ", " : "");
        output_name(output, field->name);
        output_string(output, ": ");
        if (field->nested)
            print_fields(output, field->nested);
        else
            output_string(output, ut_type_name(field->type));
        if (field->is_array)
            output_format(output, "[%" PRIu32 "]", field->count);
    }
    output_char(output, '}');
}

static void print_group(struct output *output, const struct group_facts *group)
{
    info_next_line(output, "  group     %" PRIu64 "%s%s, %" PRIu64 " ranks:", group->number,
                   *group->name ? " " : "", group->name, group->size);
    for (size_t i = 0; i < group->run_count; i++) {
        const struct ut_rank_run *run = &group->runs[i];
        output_format(output, "%c%" PRIu32, i > 0 ? ',' : ' ', run->first);
        if (run->count > 1)
            output_format(output, "-%" PRIu32, run->first + (run->count - 1) * (uint32_t)run->stride);
        if (run->count > 1 && run->stride != 1)
            output_format(output, " by %" PRId32, run->stride);
    }
}

static void print_catalog(struct output *output, const struct catalog_facts *catalog, bool lists_modules)
{
    for (size_t i = 0; i < catalog->layouts.count; i++) {
        info_next_line(output, "  layout    %s ", catalog->layouts.items[i]->name);
        print_fields(output, catalog->layouts.items[i]);
    }
    for (size_t i = 0; i < catalog->groups.count; i++)
        print_group(output, &catalog->groups.items[i]);
    for (size_t i = 0; i < catalog->categories.count; i++)
        info_next_line(output, "  category  %s", catalog->categories.items[i]);
    if (!lists_modules && catalog->modules.count > 0)
        info_next_line(output, "  modules   %zu, which --modules lists", catalog->modules.count);
    for (size_t i = 0; lists_modules && i < catalog->modules.count; i++) {
        const struct module_facts *module = &catalog->modules.items[i];
        info_next_line(output, "  module    %s at 0x%" PRIx64 "%s%s", module->path, module->module->start,
                       *module->build_id ? ", build id " : "", module->build_id);
    }
}

static void add_reach(struct columns *table, const struct clock_map *clock,
                      const struct ut_lane_counts *counts)
{
    if (counts->kept == 0) {
        columns_add(table, "-");
        columns_add(table, "-");
        return;
    }
    const int64_t oldest_ns = clock_map_real_ns(clock, counts->oldest_counter);
    const int64_t newest_ns = clock_map_real_ns(clock, counts->newest_counter);
    columns_add(table, "%s", format_time(newest_ns, "%T").text);
    columns_add(table, "%s",
                short_duration(newest_ns > oldest_ns ? (uint64_t)(newest_ns - oldest_ns) : 0).text);
}

static void add_notes(struct columns *table, const struct trace_process *process,
                      const struct ut_lane_info *info)
{
    char moves[32] = "";
    if (info->moves > 0)
        snprintf(moves, sizeof moves, ", NUMA moves: %u", info->moves);
    char notes[200];
    const int length = snprintf(notes, sizeof notes, "%s%s%s%s%s%s",
                                info->flags & UT_LANE_CRAMPED ? ", UTRACE_BUDGET has no room for msgNum" : "",
                                lane_survives_kill(process, info) ? "" : ", would not have survived a kill",
                                info->flags & UT_LANE_THREAD_EXITED ? ", thread exited" : "",
                                info->flags & UT_LANE_OBJECT_DESTROYED ? ", object destroyed" : "",
                                info->flags & UT_LANE_SWITCHED_OFF ? ", switched off" : "", moves);
    columns_add(table, "%s", length > 0 ? notes + strlen(", ") : "");
}

static void add_lane(struct columns *table, const struct trace_process *process,
                     const struct trace_dump_lane *lane)
{
    const struct ut_lane_info *info = &lane->info;
    columns_add(table, "%" PRIu64, info->id);
    columns_add(table, "%s", info->object.name);
    if (info->flags & UT_LANE_SHARED)
        columns_add(table, "shared");
    else
        columns_add(table, "%" PRIu32 " %s", info->tid, info->thread_name);
    columns_add(table, "%" PRIu64, lane->counts.written);
    columns_add(table, "%" PRIu64, lane->counts.kept);
    columns_add(table, "%" PRIu64, lane->counts.overwritten);
    columns_add(table, "%" PRIu64, lane->counts.torn);
    add_reach(table, &process->clock, &lane->counts);
    if (info->node >= 0)
        columns_add(table, "%d", info->node);
    else
        columns_add(table, "%s", info->node == UT_NODE_MIXED ? "mixed" : "?");
    columns_add(table, "%s", placement_word(info->placement));
    add_notes(table, process, info);
}

static void print_lanes(struct output *output, const struct trace_dump *dump, struct diag *diag)
{
    static const char *const titles[] = {"LANE", "OBJECT", "THREAD", "WRITTEN", "KEPT",      "OVERWRITTEN",
                                         "TORN", "NEWEST", "REACH",  "NODE",    "PLACEMENT", "NOTES"};
    struct columns table = {.alignment = "rllrrrrlrrll"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        columns_add(&table, "%s", titles[i]);
    for (size_t i = 0; i < dump->lanes.count; i++)
        add_lane(&table, dump->process, &dump->lanes.items[i]);
    output_string(output, "\n\n");
    columns_finish(&table, "  ", output, diag);
}

void info_print_text(struct output *output, const struct trace_dump *dump,
                     const struct catalog_facts *catalog, bool lists_modules, struct diag *diag)
{
    output_name(output, dump->path);
    print_end(output, dump);
    if (dump->lanes.count > 0)
        print_lanes(output, dump, diag);
    print_cause(output, &dump->cause);
    print_identity(output, dump);
    print_clock(output, dump->process, catalog->counter_hz);
    print_status(output, dump);
    if (dump->id == dump->process->dumps.items[0]->id)
        print_catalog(output, catalog, lists_modules);
    output_char(output, '\n');
}
