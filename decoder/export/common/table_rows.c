#include "decoder/export/common/table_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/timeline/spans.h"

struct table_cursor {
    const struct tables *tables;
    const struct data_table *table;
    struct trace *trace;
    const struct filter *filter;
    row_sink *sink;
    void *context;
    struct selection *selection;
    struct merge *merge; /* Of the lanes that can hold the table's records. Null where all must be read. */
    struct spans *spans;
    size_t processes_read;
    struct value *row;
    const struct ut_layout *last_layout;
    const struct table_binding *last_binding;
    struct record_view view;
};

static inline struct value *put_if(struct value *cell, bool is_present, enum value_type type, uint64_t bits)
{
    cell->type = is_present ? type : VALUE_NONE;
    cell->as_uint = bits;
    cell->column = NULL;
    return cell + 1;
}

static inline struct value *put_int(struct value *cell, uint64_t bits)
{
    return put_if(cell, true, VALUE_INT, bits);
}

static inline struct value *put_text(struct value *cell, const char *text)
{
    cell->type = text ? VALUE_STRING : VALUE_NONE;
    cell->as_string = text_from(text);
    return cell + 1;
}

static inline struct value *put_process(struct value *cell, const struct trace_process *process)
{
    cell = put_if(put_text(cell, process->identity.host), process->rank != TRACE_NO_RANK, VALUE_INT,
                  (uint64_t)process->rank);
    return put_int(put_int(cell, process->identity.pid), process->identity.ring_id);
}

static struct value *put_origin(struct value *cell, const struct record *record)
{
    const struct trace_lane *lane = record->lane;
    cell = put_int(put_process(put_int(cell, (uint64_t)record->time_ns), lane->process), record->tid);
    cell = put_text(put_text(cell, record_thread_name(record)), lane->info.object.name);
    cell = put_int(put_int(cell, lane->info.id), record->sequence);
    return put_if(cell, record->length > record->size, VALUE_INT, record->length);
}

static struct value *put_builtins(struct value *cell, enum builtin first, enum builtin last,
                                  struct record_view *view)
{
    for (enum builtin builtin = first; builtin <= last; builtin++)
        *cell++ = column_value(&builtin_columns[builtin], view);
    return cell;
}

static bool put_event(struct table_cursor *cursor, struct value *cell)
{
    struct record_view *view = &cursor->view;
    if (!view->event)
        return false;
    const struct value *value = &view->event->value, *correlation = &view->event->correlation;
    cell = put_builtins(cell, BUILTIN_EVENT, BUILTIN_TRACK_ID, view);
    *cell++ = (struct value){value->type == VALUE_NONE ? VALUE_NONE : VALUE_DOUBLE,
                             .as_double = (double)value_number(value)};
    cell = put_if(cell, value->type == VALUE_INT, VALUE_INT, value->as_uint);
    cell = put_builtins(cell, BUILTIN_FLOWS, BUILTIN_FLOW_ENDS, view);
    cell = put_if(cell, correlation->type == VALUE_UINT, VALUE_UINT, correlation->as_uint);
    *cell++ = correlation->type == VALUE_STRING ? *correlation : (struct value){0};
    cell = put_builtins(cell, BUILTIN_EVENT_TIME, BUILTIN_TIMESTAMP, view);
    cell = put_if(cell, true, VALUE_BOOL, view->event->trimmed);
    while (cell < cursor->row + cursor->tables->track_events->columns.count)
        cell++->type = VALUE_NONE;
    struct argument_walk walk = argument_walk_start(column_value(&builtin_columns[BUILTIN_ARGS], view));
    for (struct value_item item; argument_walk_next(&walk, &item);) {
        const uint32_t place = tables_argument_place(cursor->tables, &item);
        if (place != TABLE_NONE)
            cursor->row[place] = item.value;
    }
    return argument_walk_end(&walk) || diag_no_memory(cursor->trace->diag);
}

/* Null if the record belongs in none. */
static const struct data_table *table_of(struct table_cursor *cursor, const struct record *record)
{
    const struct ut_layout *layout = record->layout;
    if (!layout)
        return record->is_track_event ? cursor->tables->track_events : cursor->tables->text;
    if (layout != cursor->last_layout)
        cursor->last_binding = tables_binding(cursor->tables, cursor->last_layout = layout);
    return cursor->last_binding ? cursor->last_binding->table : NULL;
}

/* Opens the view on the next record of the cursor's tables, and returns its table. */
static const struct data_table *next_record(struct table_cursor *cursor)
{
    for (const struct record *record;
         (record = cursor->merge ? merge_next(cursor->merge) : selection_next(cursor->selection));) {
        const struct data_table *table = table_of(cursor, record);
        if (!table || (cursor->table && table != cursor->table) ||
            (cursor->merge && !selection_takes(cursor->selection, record)))
            continue;
        const struct track_event *event = NULL;
        if (table->kind == TABLE_TRACK_EVENTS &&
            !(event = track_event_parse(selection_parser(cursor->selection), record)))
            return NULL;
        record_view_open(&cursor->view, record, event);
        return table;
    }
    return NULL;
}

static bool give_record(struct table_cursor *cursor)
{
    const struct data_table *table = next_record(cursor);
    if (!table)
        return false;
    struct record_view *view = &cursor->view;
    struct value *row = cursor->row, *cell = put_origin(row, view->record);
    if (table->kind == TABLE_TEXT) {
        put_if(put_builtins(cell, BUILTIN_BUFFER_TYPE, BUILTIN_TEXT, view), true, VALUE_BOOL,
               column_value(&builtin_columns[BUILTIN_BINARY], view).type != VALUE_NONE);
    } else if (table->kind == TABLE_STRUCT) {
        const struct bound_cell *bound = cursor->last_binding->cells.items;
        const size_t count = cursor->last_binding->cells.count;
        for (size_t i = ORIGIN_CELLS; count + ORIGIN_CELLS < table->columns.count && i < table->columns.count;
             i++)
            row[i].type = VALUE_NONE;
        for (size_t i = 0; i < count; i++)
            column_load(bound[i].column, view, &row[bound[i].place]);
    } else if (!put_event(cursor, cell)) {
        return false;
    }
    return cursor->sink(cursor->context, table, row);
}

static struct value *put_span_side(struct value *cell, const struct record *record, int64_t time_ns)
{
    const bool is_seen = record->lane != NULL;
    cell = put_if(put_if(cell, is_seen, VALUE_INT, (uint64_t)time_ns), is_seen, VALUE_INT, record->tid);
    return put_if(put_if(cell, is_seen, VALUE_INT, is_seen ? record->lane->info.id : 0), is_seen, VALUE_INT,
                  record->sequence);
}

static bool give_span(void *context, const struct span *span)
{
    static const char *const states[] = {[PAIR_OPEN] = "open",
                                         [PAIR_CLOSED] = "closed",
                                         [PAIR_UNKNOWN] = "unknown",
                                         [PAIR_BEGIN_LOST] = "begin_lost"};
    struct table_cursor *cursor = context;
    const struct pair *pair = &span->pair;
    if (!selection_takes(cursor->selection, span_first_record(span)))
        return true;
    record_view_open(&cursor->view, span_first_record(span), NULL);
    const struct value key = column_value(span->key, &cursor->view);
    struct value *cell = put_text(
        put_text(put_process(cursor->row, span->process), span->kind->declared.name), states[pair->state]);
    cell = put_if(cell, key.type == VALUE_UINT || key.type == VALUE_INT, VALUE_UINT, key.as_uint);
    *cell++ = key.type == VALUE_STRING ? key : (struct value){0};
    cell = put_if(cell, pair->state == PAIR_CLOSED, VALUE_INT,
                  (uint64_t)pair->end_ns - (uint64_t)pair->begin_ns);
    cell = put_span_side(put_span_side(cell, &pair->begin, pair->begin_ns), &pair->end, pair->end_ns);
    put_if(put_if(cell, span->has_range, VALUE_UINT, span->address), span->has_range && pair->begin.lane,
           VALUE_UINT, span->size);
    return cursor->sink(cursor->context, cursor->table, cursor->row);
}

static bool give_lanes(struct table_cursor *cursor, const struct trace_process *process, struct value *first)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        const struct ut_lane_info *lane = &process->lanes.items[i]->info;
        const struct ut_lane_counts *counts = &process->lanes.items[i]->counts;
        struct value *cell = put_text(put_if(first, lane->tid != 0, VALUE_INT, lane->tid),
                                      lane->tid != 0 ? lane->thread_name : NULL);
        cell = put_int(put_int(put_text(cell, lane->object.name), lane->id), counts->written);
        put_int(put_int(put_int(cell, counts->kept), counts->overwritten), counts->torn);
        if (filter_takes_lane(cursor->filter, lane) &&
            !cursor->sink(cursor->context, cursor->table, cursor->row))
            return false;
    }
    return true;
}

static bool give_process(struct table_cursor *cursor, const struct trace_process *process)
{
    struct value *cell = put_process(cursor->row, process);
    if (cursor->table->kind == TABLE_SPANS)
        return spans_read(cursor->spans, process, give_span, cursor);
    if (cursor->table->kind == TABLE_LANES)
        return give_lanes(cursor, process, cell);
    if (cursor->table->kind == TABLE_DUMPS) {
        bool is_given = true;
        for (size_t i = 0; is_given && i < process->dumps.count; i++) {
            put_text(put_int(cell, (uint64_t)process->dumps.items[i]->cause.taken_ns),
                     process->dumps.items[i]->path);
            is_given = cursor->sink(cursor->context, cursor->table, cursor->row);
        }
        return is_given;
    }
    const uint64_t signal = (uint64_t)trace_newest_dump(process)->status.fault_signal;
    cell = put_text(put_text(put_text(cell, process->identity.name), process->identity.command),
                    trace_pair(process, "job"));
    cell = put_text(put_text(cell, trace_pair(process, "attempt")), trace_pair(process, "device"));
    put_if(put_int(put_int(cell, (uint64_t)process->identity.created_ns), (uint64_t)process->fault_ns),
           signal != 0, VALUE_INT, signal);
    return cursor->sink(cursor->context, cursor->table, cursor->row);
}

bool table_cursor_step(struct table_cursor *cursor)
{
    if (!cursor->table || cursor->table->kind < TABLE_SPANS)
        return give_record(cursor);
    if (cursor->processes_read == cursor->trace->processes.count)
        return false;
    const struct trace_process *process = cursor->trace->processes.items[cursor->processes_read++];
    return !filter_takes_process(cursor->filter, process) || give_process(cursor, process);
}

static bool may_hold(const struct table_cursor *cursor, const struct trace_lane *lane)
{
    const enum table_kind kind = cursor->table->kind;
    if ((lane->info.object.encoding == UT_ENCODING_TRACK_EVENT) != (kind == TABLE_TRACK_EVENTS))
        return false;
    bool holds = kind != TABLE_STRUCT || lane->process->kinds.count > 0;
    for (size_t type = 0; !holds && type < UT_BUFFER_TYPES; type++) {
        const struct table_binding *binding =
            lane->layouts[type] ? tables_binding(cursor->tables, lane->layouts[type]) : NULL;
        holds = binding && binding->table == cursor->table;
    }
    return holds;
}

static bool start(struct table_cursor *cursor)
{
    /* --last counts among the records of all tables. */
    if (!cursor->table || (cursor->table->kind < TABLE_SPANS && cursor->filter->has_last))
        return selection_start(cursor->selection, !cursor->table);
    if (cursor->table->kind >= TABLE_SPANS)
        return cursor->table->kind != TABLE_SPANS || (cursor->spans = spans_create(cursor->trace, false));
    const struct selection_scope *scope = selection_scope(cursor->selection);
    struct trace_lane **lanes = calloc(scope->lanes.count + 1, sizeof *lanes);
    if (!lanes)
        return diag_no_memory(cursor->trace->diag);
    size_t count = 0;
    for (size_t i = 0; i < scope->lanes.count; i++) {
        if (may_hold(cursor, scope->lanes.items[i]))
            lanes[count++] = scope->lanes.items[i];
    }
    cursor->merge = merge_open(cursor->trace, lanes, count);
    free(lanes);
    return cursor->merge != NULL;
}

struct table_cursor *table_cursor_open(const struct tables *tables, const struct data_table *table,
                                       struct trace *trace, const struct filter *filter, row_sink *sink,
                                       void *context)
{
    size_t width = table ? table->columns.count : 0;
    for (size_t i = 0; !table && i < tables->all.count; i++)
        width = MAX(width, tables->all.items[i]->columns.count);
    struct table_cursor *cursor = malloc(sizeof *cursor);
    if (cursor)
        *cursor = (struct table_cursor){
            tables, table, trace, filter, sink, context, .row = calloc(width + 1, sizeof *cursor->row)};
    if (!cursor || !cursor->row)
        diag_no_memory(trace->diag);
    else if ((cursor->selection = selection_open(trace, filter)) && start(cursor))
        return cursor;
    table_cursor_close(cursor);
    return NULL;
}

void table_cursor_close(struct table_cursor *cursor)
{
    if (!cursor)
        return;
    spans_free(cursor->spans);
    merge_close(cursor->merge);
    selection_free(cursor->selection);
    free(cursor->row);
    free(cursor);
}

struct tables *tables_of_trace(struct trace *trace, const struct filter *filter)
{
    struct selection *selection = selection_open(trace, filter);
    struct spans *spans = selection ? spans_create(trace, false) : NULL;
    struct tables *tables =
        spans ? tables_create(&selection_scope(selection)->taken, spans_kind_count(spans) > 0, trace->diag)
              : NULL;
    spans_free(spans);
    selection_free(selection);
    return tables;
}

bool tables_survey(struct tables *tables, struct trace *trace, const struct filter *filter)
{
    if (!tables->track_events)
        return true;
    const uint64_t errors = trace->diag->errors;
    struct table_cursor *cursor = table_cursor_open(tables, tables->track_events, trace, filter, NULL, NULL);
    while (cursor && trace->diag->errors == errors && next_record(cursor)) {
        struct argument_walk walk =
            argument_walk_start(column_value(&builtin_columns[BUILTIN_ARGS], &cursor->view));
        for (struct value_item item;
             argument_walk_next(&walk, &item) && tables_add_argument(tables, &item, trace->diag);)
            continue;
        if (!argument_walk_end(&walk))
            diag_no_memory(trace->diag);
    }
    table_cursor_close(cursor);
    return trace->diag->errors == errors;
}
