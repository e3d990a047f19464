#include "decoder/export/info/info.h"

#include "decoder/support/json.h"

static void add_identity(struct json_node top, const struct trace_process *process)
{
    const struct ut_process *identity = &process->identity;
    json_add_text(top, "host", identity->host);
    json_add_unsigned(top, "pid", identity->pid);
    json_add_unsigned(top, "parent_pid", identity->parent_pid);
    json_add_unsigned(top, "uid", identity->uid);
    json_add_unsigned(top, "pid_namespace", identity->pid_namespace);
    json_add_text(top, "boot_id", identity->boot_id);
    json_add_text(top, "machine", machine_word(identity->machine));
    json_add_text(top, "name", identity->name);
    json_add_text(top, "command", identity->command);
    json_add_id(top, "ring_id", identity->ring_id);
    json_add_signed(top, "created_ns", identity->created_ns);
    json_add_text(top, "backing", backing_word(identity->backing));
    json_add_unsigned(top, "budget", identity->budget);
    json_add_optional(top, "rank", process->rank != TRACE_NO_RANK, process->rank);
    const struct json_node pairs = json_add_object(top, "identity");
    for (size_t i = 0; i < process->pairs.count; i++)
        json_add_text(pairs, process->pairs.items[i].key, process->pairs.items[i].value);
}

static void add_cause(struct json_node top, const struct trace_dump *dump)
{
    const struct ut_status *status = &dump->status;
    json_add_text(top, "reason", reason_word(dump->cause.reason));
    json_add_text(top, "reason_name", dump->cause.name);
    json_add_optional(top, "reason_tid", dump->cause.tid != 0, dump->cause.tid);
    json_add_signed(top, "taken_ns", dump->cause.taken_ns);
    json_add_text(top, "liveness", liveness_word(dump->cause.liveness));
    json_add_optional(top, "exit_status", status->exited, status->exit_status);
    if (status->fault_signal == 0) {
        json_add_null(top, "fault");
        return;
    }
    const struct json_node fault = json_add_object(top, "fault");
    json_add_unsigned(fault, "signal", status->fault_signal);
    json_add_signed(fault, "code", status->fault_code);
    json_add_unsigned(fault, "address", status->fault_address);
    json_add_unsigned(fault, "tid", status->fault_tid);
    json_add_signed(fault, "time_ns", clock_map_real_ns(&dump->process->clock, status->fault_counter));
}

static void add_status(struct json_node node, const struct trace_dump *dump)
{
    json_add_unsigned(node, "dropped_records", dump->status.dropped_records);
    json_add_unsigned(node, "suppressed_reports", dump->status.suppressed_reports);
    json_add_unsigned(node, "removed_dumps", dump->status.removed_dumps);
    json_add_unsigned(node, "failed_reports", dump->status.failed_reports);
    json_add_unsigned(node, "trimmed_events", dump->status.trimmed_events);
    json_add_unsigned(node, "kept_records", dump->kept_records);
    json_add_unsigned(node, "unkept_records", dump->status.unkept_records);
    json_add_unsigned(node, "damaged_extents", dump->end.damaged_extents);
    json_add_unsigned(node, "lost_extents", dump->end.lost_extents);
}

static void add_clock(struct json_node node, const struct trace_process *process, uint64_t hz)
{
    json_add_text(node, "counter", counter_word(process->identity.counter_kind));
    json_add_unsigned(node, "hz", hz);
    json_add_unsigned(node, "anchors", process->clock.anchors.count);
    json_add_signed(node, "wall_step_ns", process->clock.wall_step_ns);
}

static void add_layout(struct json_node node, const struct ut_layout *layout)
{
    json_add_text(node, "name", layout->name);
    json_add_unsigned(node, "size", ut_layout_size(layout));
    const struct json_node fields = json_add_array(node, "fields");
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct ut_field *field = &layout->fields[i];
        const struct json_node item = json_add_object(fields, NULL);
        json_add_text(item, "name", field->name);
        json_add_text(item, "type", field->nested ? "struct" : ut_type_name(field->type));
        if (field->is_array)
            json_add_unsigned(item, "count", field->count);
        if (field->nested)
            add_layout(json_add_object(item, "struct"), field->nested);
    }
}

static void add_module(struct json_node node, const struct module_facts *facts)
{
    json_add_text(node, "path", facts->path);
    json_add_text(node, "build_id", *facts->build_id ? facts->build_id : NULL);
    json_add_unsigned(node, "start", facts->module->start);
    json_add_unsigned(node, "end", facts->module->end);
    json_add_unsigned(node, "file_offset", facts->module->file_offset);
}

static void add_group(struct json_node node, const struct group_facts *group)
{
    json_add_unsigned(node, "group", group->number);
    json_add_text(node, "name", group->name);
    json_add_unsigned(node, "size", group->size);
    const struct json_node runs = json_add_array(node, "ranks");
    for (size_t i = 0; i < group->run_count; i++) {
        const struct json_node run = json_add_object(runs, NULL);
        json_add_unsigned(run, "first", group->runs[i].first);
        json_add_unsigned(run, "count", group->runs[i].count);
        json_add_signed(run, "stride", group->runs[i].stride);
    }
}

static void add_catalog(struct json_node top, const struct catalog_facts *catalog)
{
    struct json_node list = json_add_array(top, "layouts");
    for (size_t i = 0; i < catalog->layouts.count; i++)
        add_layout(json_add_object(list, NULL), catalog->layouts.items[i]);
    list = json_add_array(top, "modules");
    for (size_t i = 0; i < catalog->modules.count; i++)
        add_module(json_add_object(list, NULL), &catalog->modules.items[i]);
    list = json_add_array(top, "groups");
    for (size_t i = 0; i < catalog->groups.count; i++)
        add_group(json_add_object(list, NULL), &catalog->groups.items[i]);
    list = json_add_array(top, "categories");
    for (size_t i = 0; i < catalog->categories.count; i++)
        json_add_text(list, NULL, catalog->categories.items[i]);
}

static void add_lane(struct json_node node, const struct trace_process *process,
                     const struct trace_dump_lane *lane)
{
    const struct ut_lane_info *info = &lane->info;
    const struct ut_lane_counts *counts = &lane->counts;
    json_add_unsigned(node, "id", info->id);
    json_add_text(node, "object", info->object.name);
    json_add_unsigned(node, "tid", info->tid);
    json_add_text(node, "thread", info->thread_name);
    json_add_bool(node, "shared", info->flags & UT_LANE_SHARED);
    json_add_unsigned(node, "written", counts->written);
    json_add_unsigned(node, "kept", counts->kept);
    json_add_unsigned(node, "overwritten", counts->overwritten);
    json_add_unsigned(node, "torn", counts->torn);
    json_add_optional(node, "oldest_ns", counts->kept > 0,
                      clock_map_real_ns(&process->clock, counts->oldest_counter));
    json_add_optional(node, "newest_ns", counts->kept > 0,
                      clock_map_real_ns(&process->clock, counts->newest_counter));
    if (info->node == UT_NODE_MIXED)
        json_add_text(node, "node", "mixed");
    else
        json_add_optional(node, "node", info->node >= 0, info->node);
    json_add_optional(node, "writer_node", info->writer_node >= 0, info->writer_node);
    json_add_text(node, "placement", placement_word(info->placement));
    json_add_unsigned(node, "moves", info->moves);
    json_add_bool(node, "survives_kill", lane_survives_kill(process, info));
    json_add_bool(node, "thread_exited", info->flags & UT_LANE_THREAD_EXITED);
    json_add_bool(node, "object_destroyed", info->flags & UT_LANE_OBJECT_DESTROYED);
    json_add_bool(node, "enabled", !(info->flags & UT_LANE_SWITCHED_OFF));
    json_add_bool(node, "cramped", info->flags & UT_LANE_CRAMPED);
    json_add_unsigned(node, "slots", info->slot_count);
    json_add_unsigned(node, "slot_size", info->slot_size);
}

void info_print_json(struct output *output, const struct trace_dump *dump,
                     const struct catalog_facts *catalog, struct diag *diag)
{
    bool failed;
    const struct json_node top = json_start(&failed);
    json_add_text(top, "path", dump->path);
    json_add_id(top, "dump_id", dump->id);
    json_add_bool(top, "damaged", dump->damaged);
    add_identity(top, dump->process);
    json_add_bool(top, "forked", dump->status.forked);
    add_cause(top, dump);
    add_status(json_add_object(top, "status"), dump);
    add_clock(json_add_object(top, "clock"), dump->process, catalog->counter_hz);
    add_catalog(top, catalog);
    const struct json_node lanes = json_add_array(top, "lanes");
    for (size_t i = 0; i < dump->lanes.count; i++)
        add_lane(json_add_object(lanes, NULL), dump->process, &dump->lanes.items[i]);
    json_finish(top, output, diag);
}
