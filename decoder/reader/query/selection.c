#include "decoder/reader/query/selection.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/unmatched.h"
#include "decoder/reader/query/where.h"
#include "decoder/reader/timeline/losses.h"
#include "decoder/support/progress.h"

enum {
    PROGRESS_STEP = 8192,
    ANY_OTHER_TYPE = UT_BUFFER_TYPES,
    SOME_KINDS = 1 << (ANY_OTHER_TYPE + 1), /* Among the types: those kinds that --struct names. */
};

/* The filter, worked out for one lane. */
struct lane_rule {
    int64_t since_ns;
    int64_t until_ns;
    uint32_t types; /* A bit for each buffer type taken. */
    bool checks_thread;
};

struct selection {
    const struct trace *trace;
    const struct filter *filter;
    struct track_event_parser *events;
    struct selection_scope scope;
    ARRAY_OF(struct where *) conditions;
    struct table named_threads; /* Process and tid of those that --tid takes by name, for shared lanes. */
    struct lane_rule *rules;    /* By lane number. */
    struct merge *merge;
    struct table remaining; /* For --last: thread -> how many of its matching records are still to come. */
    const char *activity;   /* For the progress line, or null. */
    bool takes_all;         /* Of its lanes. */
    bool takes_trace; /* No record needs its lane's rule, which in a large job is seldom in the cache. */
    uint64_t read;
    uint64_t total;
};

static bool takes_kind(const struct filter *filter, const struct trace_kind *kind)
{
    return kind && kind->layout &&
           (filter->structs.count == 0 || name_set_takes(&filter->structs, kind->layout->name));
}

static uint32_t types_taken(const struct filter *filter, const struct trace_lane *lane)
{
    uint32_t types = 0;
    for (unsigned type = 0; type <= ANY_OTHER_TYPE; type++) {
        const char *name = struct_name_of(lane, type);
        if (filter->structs.count == 0 || (name && name_set_takes(&filter->structs, name)))
            types |= 1U << type;
    }
    if (lane->process->kinds.count > 0 && lane->info.object.encoding == UT_ENCODING_STRUCT)
        types |= SOME_KINDS;
    return types;
}

static bool list_layout(struct layout_list *list, struct table *listed, const struct ut_layout *layout)
{
    const void *const key[] = {list, layout};
    return table_find(listed, key, sizeof key) != TABLE_NONE ||
           (table_add(listed, key, sizeof key) != TABLE_NONE && ARRAY_PUSH(list, layout));
}

static bool list_kinds(const struct filter *filter, struct layout_list *list, struct table *listed,
                       const struct trace_process *process)
{
    const void *const key[] = {list, process};
    if (table_find(listed, key, sizeof key) != TABLE_NONE)
        return true;
    for (size_t i = 0; i < process->kinds.count; i++) {
        if (takes_kind(filter, &process->kinds.items[i]) &&
            !list_layout(list, listed, process->kinds.items[i].layout))
            return false;
    }
    return table_add(listed, key, sizeof key) != TABLE_NONE;
}

static bool list_layouts(const struct filter *filter, struct layout_list *list, struct table *listed,
                         const struct trace_lane *lane, uint32_t types)
{
    if (lane->info.object.encoding == UT_ENCODING_TRACK_EVENT) {
        list->has_track_events = true;
        return true;
    }
    for (unsigned type = 0; type < UT_BUFFER_TYPES; type++) {
        if (lane->layouts[type] && (types >> type & 1) && !list_layout(list, listed, lane->layouts[type]))
            return false;
    }
    return !(types & SOME_KINDS) || list_kinds(filter, list, listed, lane->process);
}

static bool add_lane(struct selection *selection, struct trace_lane *lane, struct table *listed)
{
    const struct filter *filter = selection->filter;
    struct selection_scope *scope = &selection->scope;
    const struct trace_process *process = lane->process;
    const bool is_shared = lane->info.flags & UT_LANE_SHARED;
    const uint32_t types = filter_takes_process(filter, process) && filter_takes_lane(filter, &lane->info)
                               ? types_taken(filter, lane)
                               : 0;
    const uint32_t thread[] = {process->number, lane->info.tid};
    if (!list_layouts(&(struct filter){0}, &scope->all, listed, lane, UINT32_MAX) ||
        (filter->thread_names.count > 0 && !is_shared &&
         name_set_takes(&filter->thread_names, lane->info.thread_name) &&
         table_add(&selection->named_threads, thread, sizeof thread) == TABLE_NONE))
        return false;
    if (types == 0)
        return true;
    selection->rules[lane->number] = (struct lane_rule){
        .since_ns = time_bound_resolve(&filter->since, process->fault_ns, INT64_MIN),
        .until_ns = time_bound_resolve(&filter->until, process->fault_ns, INT64_MAX),
        .types = types,
        .checks_thread = is_shared && filter->tids.count + filter->thread_names.count > 0,
    };
    if (selection->scope.lanes.count > 0) {
        const struct ut_process *first = &selection->scope.lanes.items[0]->process->identity;
        scope->spans_hosts |= strcmp(first->host, process->identity.host) != 0 ||
                              strcmp(first->boot_id, process->identity.boot_id) != 0;
    }
    scope->fault_ns = process->fault_ns > scope->fault_ns ? process->fault_ns : scope->fault_ns;
    selection->total += lane->counts.kept;
    return list_layouts(filter, &scope->taken, listed, lane, types) &&
           ARRAY_PUSH(&selection->scope.lanes, lane);
}

/* Starts the lanes of each process where the last of them has stopped losing records. */
static bool start_where_complete(struct selection *selection)
{
    const struct trace *trace = selection->trace;
    loss_set *losses = lane_losses_create(trace);
    for (size_t i = 0; losses && i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        struct trace_lane *const *lanes = process->lanes.items;
        const uint64_t reclaimed = trace_newest_dump(process)->status.reclaimed_counter;
        int64_t since_ns = reclaimed != 0 ? clock_map_real_ns(&process->clock, reclaimed) + 1 : 0;
        for (size_t j = 0; j < process->lanes.count; j++) {
            const int64_t end_ns = losses_end(&losses[lanes[j]->number]);
            if (selection->rules[lanes[j]->number].types != 0 && end_ns > since_ns)
                since_ns = end_ns;
        }
        for (size_t j = 0; j < process->lanes.count; j++)
            selection->rules[lanes[j]->number].since_ns = since_ns;
    }
    const bool ok = losses != NULL;
    lane_losses_free(losses, trace);
    return ok;
}

static bool bind_conditions(struct selection *selection)
{
    const struct layout_list *all = &selection->scope.all;
    const word_list *texts = &selection->filter->conditions;
    struct diag *diag = selection->trace->diag;
    if (!ARRAY_RESERVE(&selection->conditions, texts->count))
        return diag_no_memory(diag);
    for (size_t i = 0; i < texts->count; i++) {
        struct where *where = where_parse(texts->items[i], diag);
        if (where)
            selection->conditions.items[selection->conditions.count++] = where;
        if (!where || !where_bind(where, all->items, all->count, all->has_track_events, diag))
            return diag_blame_usage(diag);
    }
    return true;
}

struct selection *selection_open(const struct trace *trace, const struct filter *filter)
{
    struct selection *selection = malloc(sizeof *selection);
    if (selection)
        *selection = (struct selection){
            .trace = trace,
            .filter = filter,
            .rules = calloc(trace->lanes.count + 1, sizeof *selection->rules),
            .remaining = {.value_size = sizeof(uint64_t)},
        };
    struct table listed = {0};
    bool ready = selection && selection->rules;
    for (size_t i = 0; ready && i < trace->lanes.count; i++)
        ready = add_lane(selection, trace->lanes.items[i], &listed);
    table_release(&listed);
    if (ready && (filter->since.kind != BOUND_COMPLETE || start_where_complete(selection))) {
        warn_of_unmatched(trace, filter);
        selection->takes_trace =
            !filter_looks_at_records(filter) && selection->scope.lanes.count == trace->lanes.count;
        if ((selection->events = track_event_parser_create(trace->diag)) && bind_conditions(selection))
            return selection;
    } else {
        diag_no_memory(trace->diag);
    }
    selection_free(selection);
    return NULL;
}

struct track_event_parser *selection_parser(const struct selection *selection)
{
    return selection->events;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    merge_close(selection->merge);
    track_event_parser_free(selection->events);
    for (size_t i = 0; i < selection->conditions.count; i++)
        where_free(selection->conditions.items[i]);
    free(selection->conditions.items);
    table_release(&selection->named_threads);
    table_release(&selection->remaining);
    free(selection->scope.all.items);
    free(selection->scope.taken.items);
    free(selection->scope.lanes.items);
    free(selection->rules);
    free(selection);
}

const struct selection_scope *selection_scope(const struct selection *selection)
{
    return &selection->scope;
}

static bool meets_conditions(struct selection *selection, const struct record *record)
{
    const struct track_event *event = NULL;
    if (record->is_track_event && !(event = track_event_parse(selection->events, record)))
        return false;
    for (size_t i = 0; i < selection->conditions.count; i++) {
        if (!where_matches(selection->conditions.items[i], record, event))
            return false;
    }
    return true;
}

static bool takes_thread(const struct selection *selection, const struct record *record)
{
    const uint32_t thread[] = {record->lane->process->number, record->tid};
    const id_set *tids = &selection->filter->tids;
    return (tids->count > 0 && id_set_takes(tids, record->tid)) ||
           table_find(&selection->named_threads, thread, sizeof thread) != TABLE_NONE;
}

static inline __attribute__((always_inline)) bool takes(struct selection *selection,
                                                        const struct record *record, bool is_timed)
{
    const struct lane_rule *rule = &selection->rules[record->lane_number];
    const unsigned type = record->buffer_type < ANY_OTHER_TYPE ? record->buffer_type : ANY_OTHER_TYPE;
    return ((rule->types >> type & 1) ||
            ((rule->types & SOME_KINDS) && takes_kind(selection->filter, record->kind))) &&
           (!is_timed || (rule->since_ns <= record->time_ns && record->time_ns <= rule->until_ns)) &&
           (!rule->checks_thread || takes_thread(selection, record)) &&
           (selection->conditions.count == 0 || meets_conditions(selection, record));
}

bool selection_takes(struct selection *selection, const struct record *record)
{
    return selection->takes_trace || takes(selection, record, true);
}

bool selection_takes_during(struct selection *selection, const struct record *record, int64_t from_ns,
                            int64_t to_ns)
{
    const struct lane_rule *rule = &selection->rules[record->lane_number];
    return selection->takes_trace ||
           (rule->since_ns <= to_ns && from_ns <= rule->until_ns && takes(selection, record, false));
}

void selection_prefetch(const struct selection *selection, struct merge *merge)
{
    merge_prefetch(merge, selection->takes_trace ? NULL : selection->rules, sizeof *selection->rules);
}

bool selection_is_windowed(const struct selection *selection)
{
    return selection->filter->since.kind != BOUND_NONE || selection->filter->until.kind != BOUND_NONE;
}

void selection_warn_unseen(const struct selection *selection)
{
    for (size_t i = 0; i < selection->conditions.count; i++)
        where_warn_unseen(selection->conditions.items[i], selection->trace->diag);
}

static inline __attribute__((always_inline)) const struct record *next_match(struct selection *selection)
{
    for (const struct record *record; (record = merge_next(selection->merge));) {
        if (++selection->read % PROGRESS_STEP == 0 && selection->activity)
            progress_show(selection->activity, selection->read, selection->total);
        if (takes(selection, record, true))
            return record;
    }
    return NULL;
}

/* Null after an error. */
static uint64_t *remaining_of(struct selection *selection, const struct record *record)
{
    const bool is_per_thread = selection->filter->last_is_per_thread;
    if (!is_per_thread && table_count(&selection->remaining) > 0)
        return table_value(&selection->remaining, 0);
    const uint32_t thread[] = {record->lane->process->number, record->tid};
    uint64_t *remaining = table_put(&selection->remaining, thread, sizeof thread);
    if (!remaining)
        diag_no_memory(selection->trace->diag);
    return remaining;
}

static bool open_pass(struct selection *selection, const char *activity)
{
    merge_close(selection->merge);
    selection->merge =
        merge_open(selection->trace, selection->scope.lanes.items, selection->scope.lanes.count);
    selection_prefetch(selection, selection->merge);
    selection->activity = activity;
    selection->read = 0;
    return selection->merge != NULL;
}

/* Counting first keeps memory the same whatever N is. */
static bool count_matches(struct selection *selection)
{
    if (!open_pass(selection, "counting"))
        return false;
    for (const struct record *record; (record = next_match(selection));) {
        uint64_t *remaining = remaining_of(selection, record);
        if (!remaining)
            return false;
        ++*remaining;
    }
    progress_clear();
    return true;
}

bool selection_start(struct selection *selection, bool shows_progress)
{
    selection->takes_all = !filter_looks_at_records(selection->filter) && !selection->filter->has_last;
    return (!selection->filter->has_last || count_matches(selection)) &&
           open_pass(selection, shows_progress ? "decoding" : NULL);
}

struct merge *selection_merge(const struct selection *selection)
{
    return selection->merge;
}

static __attribute__((noinline)) const struct record *next_filtered(struct selection *selection)
{
    const struct filter *filter = selection->filter;
    for (const struct record *record; (record = next_match(selection));) {
        if (!filter->has_last)
            return record;
        uint64_t *remaining = remaining_of(selection, record);
        if (!remaining)
            return NULL;
        if ((*remaining)-- <= filter->last)
            return record;
    }
    selection_warn_unseen(selection);
    return NULL;
}

const struct record *selection_next(struct selection *selection)
{
    if (!selection->takes_all || (selection->read + 1) % PROGRESS_STEP == 0)
        return next_filtered(selection);
    selection->read++;
    return merge_next(selection->merge);
}
