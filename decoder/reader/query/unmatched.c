#include "decoder/reader/query/unmatched.h"

#include "decoder/reader/dumps/track_event.h"
#include "decoder/reader/query/name_list.h"
#include "decoder/support/output.h"

const char *struct_name_of(const struct trace_lane *lane, unsigned buffer_type)
{
    if (lane->info.object.encoding == UT_ENCODING_TRACK_EVENT)
        return track_event_type_name(buffer_type);
    return buffer_type < UT_BUFFER_TYPES && lane->layouts[buffer_type] ? lane->layouts[buffer_type]->name
                                                                       : NULL;
}

enum name_kind {
    NAME_OF_OBJECT,
    NAME_OF_STRUCT,
    NAME_OF_THREAD,
};

static void check_name(const struct trace *trace, const char *member, enum name_kind kind)
{
    static const char *const nouns[] = {"object", "struct", "thread"};
    struct name_list names = {0};
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        for (unsigned type = 0; type < (kind == NAME_OF_STRUCT ? UT_BUFFER_TYPES : 1U); type++) {
            const char *name = kind == NAME_OF_STRUCT   ? struct_name_of(lane, type)
                               : kind == NAME_OF_OBJECT ? lane->info.object.name
                                                        : lane->info.thread_name;
            if (name && name_matches(member, name))
                return;
            if (name)
                name_list_add(&names, name);
        }
    }
    for (size_t i = 0; kind == NAME_OF_STRUCT && i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        for (size_t k = 0; k < process->kinds.count; k++) {
            const struct ut_layout *layout = process->kinds.items[k].layout;
            if (layout && name_matches(member, layout->name))
                return;
            if (layout)
                name_list_add(&names, layout->name);
        }
    }
    diag_warning(trace->diag, "no %s matches '%s'; there are %s", nouns[kind], member,
                 names.size > 0 ? names.text : "none");
}

enum id_kind {
    ID_PID,
    ID_RANK,
    ID_TID,
};

static void check_ids(const struct trace *trace, const id_set *set, enum id_kind kind)
{
    static const char *const options[] = {[ID_PID] = "--pid", [ID_RANK] = "--rank", [ID_TID] = "--tid"};
    if (set->count == 0)
        return;
    struct name_list names = {0};
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        const bool is_shared = kind == ID_TID && (lane->info.flags & UT_LANE_SHARED);
        const int64_t id = kind == ID_PID   ? lane->process->identity.pid
                           : kind == ID_TID ? lane->info.tid
                                            : lane->process->rank;
        if (is_shared ? lane->counts.kept > 0 : id >= 0 && id_set_takes(set, (uint64_t)id))
            return;
        char text[DECIMAL_MAX + 1];
        *put_signed(text, id) = '\0';
        if (!is_shared && id >= 0)
            name_list_add(&names, text);
    }
    diag_warning(trace->diag, "nothing matches %s; there are %s", options[kind],
                 names.size > 0 ? names.text : "none");
}

void warn_of_unmatched(const struct trace *trace, const struct filter *filter)
{
    for (size_t i = 0; i < filter->objects.count; i++)
        check_name(trace, filter->objects.items[i], NAME_OF_OBJECT);
    for (size_t i = 0; i < filter->structs.count; i++)
        check_name(trace, filter->structs.items[i], NAME_OF_STRUCT);
    for (size_t i = 0; i < filter->thread_names.count; i++)
        check_name(trace, filter->thread_names.items[i], NAME_OF_THREAD);
    check_ids(trace, &filter->pids, ID_PID);
    check_ids(trace, &filter->ranks, ID_RANK);
    check_ids(trace, &filter->tids, ID_TID);
}
