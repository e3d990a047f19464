#include "decoder/export/pack/resolve.h"

#include <stdlib.h>

#include "decoder/reader/symbols/stacks.h"

static bool look_up_callers(const struct trace *trace, const struct trace_process *process,
                            struct selection *selection, struct call_sites *sites)
{
    struct merge *merge = merge_open(trace, process->lanes.items, process->lanes.count);
    if (!merge)
        return false;
    const struct record *record;
    while ((record = merge_next(merge)) &&
           (!selection_takes(selection, record) || call_sites_find(sites, record)))
        continue;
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
