/* The middle of a line: the type's name and its columns. */
#include <stdlib.h>

#include "decoder/export/records/printer_state.h"

static void print_title(const struct value_printer *printer, const char *name)
{
    char *to = output_reserve(printer->output, STRING_ROOM + NUMBER_ROOM);
    if (*name) {
        to = put_bare(put_colour(PUT_CONSTANT(to, " "), COLOUR_BOLD, printer->colour), name);
        to = put_colour(to, COLOUR_END, printer->colour);
    }
    output_commit(printer->output, PUT_CONSTANT(to, ":"));
}

/* Column `index` of those that are printed. Its name is null if the type lacks it. False past the last. */
static bool choose_column(const struct record_printer *printer, const struct record_type *type,
                          uint32_t index, struct column *column)
{
    const struct print_options *options = &printer->options;
    if (printer->line.syntax == SYNTAX_CELL)
        return csv_cell(printer, type, index, column);
    if (index >= (type->layout && options->field_count > 0 ? options->field_count : type->fields.count))
        return false;
    if (!type->layout || options->field_count == 0)
        *column = type->fields.items[index];
    else if (!column_find(type, options->fields[index], column))
        column->name = NULL;
    return true;
}

static bool compile_columns(struct record_printer *printer, struct plan *plan, struct value_printer draft)
{
    const struct record_type *type = plan->type;
    if (draft.syntax != SYNTAX_TEXT)
        value_print_member(&draft, "struct", value_from_text(text_from(type->layout ? type->name : NULL)));
    else if (type->layout)
        print_title(&draft, type->name);
    output_string(draft.output, type->layout && draft.syntax == SYNTAX_JSON ? ",\"fields\":{" : "");
    plan->title = literal_keep(&printer->pool);
    struct labelled_column next;
    for (uint32_t i = 0; choose_column(printer, type, i, &next.column); i++) {
        if (next.column.name || draft.syntax == SYNTAX_CELL)
            value_print_label(&draft, text_from(next.column.name));
        if (next.column.name &&
            (!(next.label = literal_keep(&printer->pool)).text || !ARRAY_PUSH(&plan->columns, next)))
            return false;
    }
    output_string(draft.output, type->layout && draft.syntax == SYNTAX_JSON ? "}" : "");
    return plan->title.text && (plan->ending = literal_keep(&printer->pool)).text;
}

static struct literal without_separator(struct literal label, bool opens)
{
    return (struct literal){label.text + opens, label.size - opens};
}

static void compile_shortcuts(struct plan *plan, struct value_printer draft)
{
    plan->shortcuts.room = plan->title.size;
    for (size_t i = 0; i < plan->columns.count && plan->shortcuts.whole_size != UINT32_MAX; i++) {
        const struct labelled_column *next = &plan->columns.items[i];
        output_literal(draft.output, without_separator(next->label, i == 0 && draft.syntax == SYNTAX_JSON));
        shortcuts_add(&plan->shortcuts, &draft, &next->column);
    }
    output_literal(draft.output, plan->ending);
    shortcuts_finish(&plan->shortcuts);
}

struct plan *plan_of(struct record_printer *printer, const struct record_view *view)
{
    const struct record_type *type = record_type_of(&printer->types, view->record);
    const uintptr_t key[] = {(uintptr_t)type, view->reading};
    struct plan *plan = type ? table_put(&printer->plans, key, sizeof key) : NULL;
    /* A plan without an ending was left unfinished, for want of memory. */
    if (!plan || plan->type)
        return plan && plan->ending.text ? plan : NULL;
    *plan = (struct plan){type, type->layout, UINT64_MAX,
                          .shortcuts = {&printer->pool, view->reading, .whole_size = UINT32_MAX}};
    const struct value_printer draft = {literal_draft(&printer->pool), printer->line.syntax,
                                        printer->line.colour, false};
    if (!compile_columns(printer, plan, draft))
        return NULL;
    if (type->layout) {
        plan->shortcuts.whole_size = 0;
        compile_shortcuts(plan, draft);
    }
    return plan;
}

static bool is_chosen(struct record_printer *printer, struct text name)
{
    const struct print_options *options = &printer->options;
    for (size_t i = 0; i < options->field_count; i++) {
        if (text_equals(name, text_from(options->fields[i])))
            return printer->arguments_met[i] = true;
    }
    return options->field_count == 0;
}

/* Text has them among the event's other columns. */
static bool print_arguments(struct record_printer *printer, struct value arguments)
{
    const bool is_text = printer->line.syntax == SYNTAX_TEXT;
    struct value_printer members = is_text ? printer->line : value_print_open(&printer->line, VALUE_GROUP);
    struct argument_walk walk = argument_walk_start(arguments);
    for (struct value_item item; argument_walk_next(&walk, &item);) {
        if (is_chosen(printer, item.name)) {
            value_print_label(&members, item.name);
            value_print(&members, &item.value);
        }
    }
    if (!is_text)
        value_print_close(&printer->line, VALUE_GROUP);
    return argument_walk_end(&walk);
}

/* Text has its own way with some builtin columns. False for the others. */
static bool print_builtin_text(struct record_printer *printer, const struct value *value,
                               struct record_view *view)
{
    struct output *output = printer->line.output;
    switch (value->column->builtin) {
    case BUILTIN_EVENT:
        print_title(&printer->line, value->as_string.bytes);
        return true;
    case BUILTIN_EVENT_TIME: /* The line's own time stays that of recording, by which lines are ordered. */
        value_print_label(&printer->line, text_from("happened"));
        output_commit(output, put_relative_time(output_reserve(output, TIME_ROOM),
                                                value->as_int - view->record->time_ns));
        output_char(output, 's');
        return true;
    case BUILTIN_TRIMMED:
        output_string(output, " [trimmed]");
        return true;
    case BUILTIN_TRACK:
        return view->event->track->kind == TRACK_THREAD;
    case BUILTIN_TRACK_ID: /* Scripts match these lines as they were released. */
        return true;
    default:
        return false;
    }
}

bool print_content(struct record_printer *printer, const struct plan *plan, struct record_view *view)
{
    struct value_printer *line = &printer->line;
    if (plan->type == &bare_type && line->syntax == SYNTAX_TEXT) {
        const int64_t type = column_value(&builtin_columns[BUILTIN_BUFFER_TYPE], view).as_int;
        if (type != 0)
            output_format(line->output, " [%d]", (int)type);
        output_char(line->output, ':');
        value_print_content(line->output, &bare_type, view);
        return true;
    }
    const uint32_t skipped = line->syntax == SYNTAX_CELL ? 0 : record_view_lacks(view);
    bool opens = plan->type->layout && line->syntax == SYNTAX_JSON;
    for (size_t i = 0; i < plan->columns.count; i++) {
        const struct labelled_column *next = &plan->columns.items[i];
        const enum builtin builtin = next->column.builtin;
        if (skipped >> builtin & 1)
            continue;
        const struct value value = column_value(&next->column, view);
        if (value.type == VALUE_NONE
                ? line->syntax != SYNTAX_CELL
                : line->syntax == SYNTAX_TEXT && print_builtin_text(printer, &value, view))
            continue;
        if (builtin != BUILTIN_ARGS || line->syntax != SYNTAX_TEXT)
            output_literal(line->output, without_separator(next->label, opens));
        opens = false;
        if (builtin == BUILTIN_TEXT && line->syntax == SYNTAX_CELL && !record_view_line(view).bytes)
            output_bytes(line->output, value.as_string.bytes, value.as_string.size);
        else if (builtin != BUILTIN_ARGS)
            value_print(line, &value);
        else if (!print_arguments(printer, value))
            return false;
    }
    output_literal(line->output, plan->ending);
    return true;
}
