#include "decoder/export/pack/resolve.h"

#include <stdlib.h>

#include "decoder/reader/query/record_view.h"
#include "decoder/reader/symbols/stacks.h"

/* Has each function named, so that `sites` knows it. */
static void look_up_symbols(struct value value)
{
    char room[VALUE_NAME_MAX];
    if (value.type == VALUE_GROUP ||
        (value.type == VALUE_LIST &&
         (value.column->members || value.column->field->show == UT_SHOW_SYMBOL))) {
        for (struct value_item item; value_next(&value, &item);)
            look_up_symbols(item.value);
    } else if (value.type == VALUE_UINT && value.column->field->show == UT_SHOW_SYMBOL) {
        value_name(&value, room);
    }
}

static bool look_up_record(struct call_sites *sites, struct record_types *types, const struct record *record)
{
    const struct record_type *type = record_type_of(types, record);
    if (!type)
        return diag_no_memory(call_sites_diag(sites));
    struct record_view view;
    record_view_open(&view, record, NULL);
    for (uint32_t i = 0; type->layout && i < type->columns.count; i++) {
        const struct column *column = &type->columns.items[i];
        if (column->members || column->field->show == UT_SHOW_SYMBOL)
            look_up_symbols(column_value(column, &view));
    }
    return call_sites_find(sites, record);
}

static bool look_up_callers(const struct trace *trace, const struct trace_process *process,
                            struct selection *selection, struct call_sites *sites)
{
    struct merge *merge = merge_open(trace, process->lanes.items, process->lanes.count);
    if (!merge)
        return false;
    const struct record *record;
    struct record_types types = {0};
    while ((record = merge_next(merge)) &&
           (!selection_takes(selection, record) || look_up_record(sites, &types, record)))
        continue;
    record_types_release(&types);
    merge_close(merge);
    return !record;
}

static bool write_frames(const struct trace_process *process, struct call_sites *sites, char *body,
                         struct ut_dump_writer *writer)
{
    saved_stacks saved = {0};
    struct unwound_stack stack = {0};
    bool going = stacks_list(process, &saved) || diag_no_memory(call_sites_diag(sites));
    for (size_t i = 0; going && i < saved.count; i++) {
        going = stack_unwind(sites, &saved.items[i], &stack);
        const uint32_t size = going ? stack_encode(&saved.items[i], &stack, body) : 0;
        if (size > 0)
            ut_dump_writer_entry(writer, UT_ENTRY_FRAMES, 0, body, size);
    }
    free(stack.frames.items);
    free(saved.items);
    return going;
}

bool write_resolved(const struct trace *trace, const struct trace_process *process,
                    struct selection *selection, struct call_sites *sites, struct ut_dump_writer *writer)
{
    char *body = malloc(UT_ENTRY_MAX);
    uint32_t caller = call_sites_caller_count(sites);
    bool going = body ? look_up_callers(trace, process, selection, sites) : diag_no_memory(trace->diag);
    for (; going && caller < call_sites_caller_count(sites); caller++) {
        const uint32_t size = call_sites_encode(sites, caller, body);
        if (size > 0)
            ut_dump_writer_entry(writer, UT_ENTRY_CALL_SITE, 0, body, size);
    }
    going = going && write_frames(process, sites, body, writer);
    free(body);
    return going;
}
