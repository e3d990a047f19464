#include "decoder/export/common/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/support/output.h"

enum {
    ARGUMENT_COLUMNS_MAX = 1000,
    ARGUMENT_NAME_MAX = 255,
};

/* clang-format off */
#define INT32(label) {label, CELL_INT, .bits = 32}
#define INT64(label) {label, CELL_INT, .bits = 64}
#define UINT64(label) {label, CELL_UINT, .bits = 64}
#define TIME(label) {label, CELL_TIME, .bits = 64}
#define TEXT(label) {label, .kind = CELL_TEXT}
#define PROCESS TEXT("host"), INT64("rank"), INT64("pid"), INT64("process_id")
#define ORIGIN                                                                                               \
    TIME("time"), PROCESS, INT32("tid"), TEXT("thread"), TEXT("object"), INT64("lane"), INT64("seq"),        \
        INT32("cut_from")

/* table_rows.c fills them in this order. */
static const struct {
    const char *name;
    const struct table_column *columns;
} own_tables[] = {
    [TABLE_STRUCT] = {"", (const struct table_column[]){ORIGIN, {0}}},
    [TABLE_TEXT] = {"text", (const struct table_column[]){
        ORIGIN, INT32("buffer_type"), TEXT("text"), {"binary", .kind = CELL_BOOL}, {0}}},
    [TABLE_TRACK_EVENTS] = {"track_events", (const struct table_column[]){
        ORIGIN, TEXT("event"), TEXT("category"), TEXT("name"), TEXT("track"), UINT64("track_id"),
        {"value", CELL_FLOAT, .bits = 64}, INT64("int_value"),
        {"flows", CELL_UINT, 64, .is_list = true}, {"flow_ends", CELL_UINT, 64, .is_list = true},
        UINT64("correlation"), TEXT("correlation_text"), TIME("event_time"), INT64("clock_id"),
        UINT64("timestamp"), {"trimmed", .kind = CELL_BOOL}, {0}}},
    [TABLE_SPANS] = {"spans", (const struct table_column[]){
        PROCESS, TEXT("span"), TEXT("state"), UINT64("key"), TEXT("key_text"), INT64("duration_ns"),
        TIME("begin_time"), INT32("begin_tid"), INT64("begin_lane"), INT64("begin_seq"),
        TIME("end_time"), INT32("end_tid"), INT64("end_lane"), INT64("end_seq"),
        UINT64("address"), UINT64("size"), {0}}},
    [TABLE_PROCESSES] = {"processes", (const struct table_column[]){
        PROCESS, TEXT("name"), TEXT("command"), TEXT("job"), TEXT("attempt"), TEXT("device"),
        TIME("start_time"), TIME("fault_time"), INT32("signal"), {0}}},
    [TABLE_LANES] = {"lanes", (const struct table_column[]){
        PROCESS, INT32("tid"), TEXT("thread"), TEXT("object"), INT64("lane"),
        INT64("written"), INT64("kept"), INT64("overwritten"), INT64("torn"), {0}}},
    [TABLE_DUMPS] = {"dumps", (const struct table_column[]){PROCESS, TIME("time"), TEXT("path"), {0}}},
};
/* clang-format on */

#define ORIGIN_NAMES ",time,time_ns,host,rank,pid,process_id,tid,thread,object,lane,seq,cut_from,"
#define EVENT_NAMES                                                                                          \
    "event,category,name,track,track_id,value,int_value,flows,flow_ends,correlation,correlation_text,"       \
    "event_time,event_time_ns,clock_id,timestamp,trimmed,"

static const char *add_name(struct column_names *names, const char *prefix, const char *name,
                            const char *suffix)
{
    char *whole;
    if (asprintf(&whole, "%s%s%s", prefix, name, suffix) < 0)
        return NULL;
    char *escaped = escape_copy(whole, ESCAPE_BARE);
    const char *given = escaped ? column_names_add(names, escaped) : NULL;
    free(escaped);
    free(whole);
    return given;
}

static struct data_table *add_table(struct tables *tables, enum table_kind kind, const char *name)
{
    struct data_table *table = malloc(sizeof *table);
    if (!table || !name || !ARRAY_PUSH(&tables->all, table)) {
        free(table);
        return NULL;
    }
    *table = (struct data_table){
        name,
        name,
        kind,
        (uint32_t)tables->all.count - 1,
        .names = {kind == TABLE_STRUCT ? ORIGIN_NAMES : ORIGIN_NAMES EVENT_NAMES, .prefix = "field_"},
        .places.value_size = sizeof(uint32_t)};
    for (const struct table_column *column = own_tables[kind].columns; column->name; column++) {
        if (!ARRAY_PUSH(&table->columns, *column))
            return NULL;
    }
    return table;
}

static bool is_symbol(const struct column *column)
{
    return column->type == VALUE_UINT && column->field->show == UT_SHOW_SYMBOL;
}

/* Flags and symbols come as words, and again as numbers to compute with. Null for other columns. */
static const char *number_suffix(const struct column *column)
{
    const bool is_flags =
        column->field->naming == UT_NAMING_FLAGS && table_column_of(column).kind == CELL_NAME;
    return column->is_list ? NULL : is_symbol(column) ? "_address" : is_flags ? "_bits" : NULL;
}

struct table_column table_column_of(const struct column *column)
{
    const bool is_integer = column->type == VALUE_INT || column->type == VALUE_UINT;
    const bool is_named = is_integer && column->field->naming != UT_NAMING_NONE && !is_symbol(column);
    const bool is_text =
        column->type == VALUE_STRING || column->field->type == UT_TYPE_CHAR || is_symbol(column);
    const enum cell_kind kind = column->members                ? CELL_GROUP
                                : is_named                     ? CELL_NAME
                                : is_text                      ? CELL_TEXT
                                : column->type == VALUE_BOOL   ? CELL_BOOL
                                : column->type == VALUE_DOUBLE ? CELL_FLOAT
                                : column->type == VALUE_INT    ? CELL_INT
                                                               : CELL_UINT;
    const uint8_t bits = column->bits <= 8 ? 8 : column->bits <= 16 ? 16 : column->bits <= 32 ? 32 : 64;
    return (struct table_column){column->name, kind, bits, column->is_list, column};
}

/* Integers of one signedness share the wider type, unless they are members of a group. */
static bool types_agree(struct table_column a, struct table_column b, bool may_widen)
{
    if (a.kind != b.kind || a.is_list != b.is_list)
        return false;
    if (a.kind != CELL_GROUP)
        return a.bits == b.bits || a.kind > CELL_TIME || a.kind == CELL_BOOL ||
               (may_widen && a.kind != CELL_FLOAT);
    const struct column_list *left = &a.model->members->fields, *right = &b.model->members->fields;
    bool agree = left->count == right->count;
    for (uint32_t i = 0; agree && i < left->count; i++)
        agree = strcmp(left->items[i].name, right->items[i].name) == 0 &&
                types_agree(table_column_of(&left->items[i]), table_column_of(&right->items[i]), false);
    return agree;
}

/* The key of a field's column is its name; that of its number has the NUL too. */
static const struct column *find_clash(const struct data_table *table, const struct record_type *type)
{
    for (uint32_t i = 0; i < type->columns.count; i++) {
        const struct column *column = &type->columns.items[i];
        const uint32_t *place = table_get(&table->places, column->name, strlen(column->name));
        if (place && !types_agree(table->columns.items[*place], table_column_of(column), true))
            return column;
    }
    return NULL;
}

static bool bind_cell(struct data_table *table, struct table_binding *binding, const struct column *column,
                      bool is_number)
{
    struct table_column wanted = table_column_of(column);
    wanted.kind = is_number ? CELL_UINT : wanted.kind;
    uint32_t *place = table_put(&table->places, column->name, strlen(column->name) + is_number);
    if (place && *place == 0) {
        *place = (uint32_t)table->columns.count;
        if (!(wanted.name =
                  add_name(&table->names, "", column->name, is_number ? number_suffix(column) : "")) ||
            !ARRAY_PUSH(&table->columns, wanted))
            return false;
    }
    if (place)
        table->columns.items[*place].bits = MAX(table->columns.items[*place].bits, wanted.bits);
    return place && ARRAY_PUSH(&binding->cells, (struct bound_cell){column, *place});
}

static struct data_table *choose_table(struct tables *tables, const struct record_type *type,
                                       struct diag *diag)
{
    struct data_table **link = table_put(&tables->by_struct_name, type->name, strlen(type->name));
    if (!link)
        return NULL;
    const struct data_table *first = *link;
    const struct column *clash = NULL;
    for (; *link; link = &(*link)->twin) {
        if (!(clash = find_clash(*link, type)))
            return *link;
    }
    /* SQLite keeps such names for itself. */
    const bool needs_prefix = !*type->name || strncasecmp(type->name, "sqlite_", 7) == 0;
    *link = add_table(tables, TABLE_STRUCT,
                      add_name(&tables->names, needs_prefix ? "struct_" : "", type->name, ""));
    if (*link && clash) {
        (*link)->struct_name = first->name;
        diag_warning(
            diag,
            "structs named '%s' give '%s' different types, so some of their records are in the table '%s'",
            type->name, clash->name, (*link)->name);
    }
    return *link;
}

static bool add_layout(struct tables *tables, const struct ut_layout *layout, struct diag *diag)
{
    const struct record_type *type = record_types_get(&tables->types, layout);
    struct table_binding *binding = table_put(&tables->bindings, &layout, sizeof layout);
    struct data_table *table = type && binding ? choose_table(tables, type, diag) : NULL;
    if (!table)
        return false;
    binding->table = table;
    /* Fields come first, so that one named `status_bits` keeps its name. */
    for (uint32_t i = 0; i < 2 * type->columns.count; i++) {
        const struct column *column = &type->columns.items[i % type->columns.count];
        const bool is_number = i >= type->columns.count;
        if ((!is_number || number_suffix(column)) && !bind_cell(table, binding, column, is_number))
            return false;
    }
    return true;
}

struct tables *tables_create(const struct layout_list *layouts, bool has_spans, struct diag *diag)
{
    struct tables *tables = malloc(sizeof *tables);
    if (tables)
        *tables =
            (struct tables){.names = {",text,track_events,spans,processes,lanes,dumps,", .prefix = "struct_"},
                            .by_struct_name.value_size = sizeof(struct data_table *),
                            .bindings.value_size = sizeof(struct table_binding)};
    bool added = tables != NULL;
    for (size_t i = 0; added && i < layouts->count; i++)
        added = add_layout(tables, layouts->items[i], diag);
    for (enum table_kind kind = TABLE_TEXT; added && kind <= TABLE_DUMPS; kind++) {
        if ((kind == TABLE_TRACK_EVENTS && !layouts->has_track_events) || (kind == TABLE_SPANS && !has_spans))
            continue;
        struct data_table *table = add_table(tables, kind, own_tables[kind].name);
        tables->text = kind == TABLE_TEXT ? table : tables->text;
        tables->track_events = kind == TABLE_TRACK_EVENTS ? table : tables->track_events;
        added = table != NULL;
    }
    if (added)
        return tables;
    tables_free(tables);
    diag_no_memory(diag);
    return NULL;
}

void tables_free(struct tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < tables->all.count; i++) {
        struct data_table *table = tables->all.items[i];
        free(table->columns.items);
        column_names_release(&table->names);
        table_release(&table->places);
        free(table);
    }
    for (uint32_t i = 0; i < table_count(&tables->bindings); i++)
        free(((struct table_binding *)table_value(&tables->bindings, i))->cells.items);
    free(tables->all.items);
    record_types_release(&tables->types);
    column_names_release(&tables->names);
    table_release(&tables->by_struct_name);
    table_release(&tables->bindings);
    free(tables);
}

const struct table_binding *tables_binding(const struct tables *tables, const struct ut_layout *layout)
{
    return table_get(&tables->bindings, &layout, sizeof layout);
}

/* The kind of its cell, and then its name. Returns the size. */
static size_t argument_key(const struct value_item *argument, char key[ARGUMENT_NAME_MAX + 2])
{
    static const enum cell_kind kinds[] = {
        [VALUE_BOOL] = CELL_BOOL,    [VALUE_UINT] = CELL_UINT,   [VALUE_INT] = CELL_INT,
        [VALUE_DOUBLE] = CELL_FLOAT, [VALUE_STRING] = CELL_TEXT, [VALUE_POINTER] = CELL_UINT};
    const size_t size = MIN(argument->name.size, (uint32_t)ARGUMENT_NAME_MAX);
    key[0] = (char)kinds[argument->value.type];
    *(char *)mempcpy(key + 1, argument->name.bytes, size) = '\0';
    return size + 1;
}

uint32_t tables_argument_place(const struct tables *tables, const struct value_item *argument)
{
    char key[ARGUMENT_NAME_MAX + 2];
    const uint32_t *place = table_get(&tables->track_events->places, key, argument_key(argument, key));
    return place ? *place : TABLE_NONE;
}

bool tables_add_argument(struct tables *tables, const struct value_item *argument, struct diag *diag)
{
    struct data_table *table = tables->track_events;
    char key[ARGUMENT_NAME_MAX + 2];
    const size_t size = argument_key(argument, key);
    if (table_count(&table->places) > ARGUMENT_COLUMNS_MAX || table_get(&table->places, key, size))
        return true;
    uint32_t *place = table_put(&table->places, key, size);
    if (!place)
        return diag_no_memory(diag);
    *place = TABLE_NONE;
    if (table_count(&table->places) > ARGUMENT_COLUMNS_MAX) {
        diag_damage(
            diag,
            "track events have over %d different arguments; '%s' and later ones are left out of their table",
            ARGUMENT_COLUMNS_MAX, key + 1);
        return true;
    }
    const struct table_column column = {add_name(&table->names, "", key[1] ? key + 1 : "unnamed", ""),
                                        (enum cell_kind)key[0], .bits = 64};
    if (!column.name || !ARRAY_PUSH(&table->columns, column))
        return diag_no_memory(diag);
    *place = (uint32_t)table->columns.count - 1;
    return true;
}

struct text cell_text(const struct value *value, char room[CELL_TEXT_MAX])
{
    char made[VALUE_NAME_MAX];
    struct text text = value->type == VALUE_STRING ? value->as_string : value_name(value, made);
    if (!text.bytes && value->column->field->type == UT_TYPE_CHAR)
        text = (struct text){memset(made, (int)value->as_uint, 1), 1};
    char *end = text.bytes
                    ? escape_into(room, text.bytes, MIN(text.size, (uint32_t)UT_SPANNING_MAX), ESCAPE_UTF8)
                : value->type == VALUE_INT ? put_signed(room, value->as_int)
                                           : put_unsigned(room, value->as_uint);
    return (struct text){room, (uint32_t)(end - room)};
}
