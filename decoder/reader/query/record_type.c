#include "decoder/reader/query/record_type.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/query/printf_text.h"
#include "schema/catalog_format.h"

static const struct ut_field plain_field = {.type = UT_TYPE_UINT64};

#define BUILTIN(id, label, value_type, ...)                                                                  \
    [BUILTIN_##                                                                                              \
        id] = {label, &plain_field, VALUE_##value_type, .bits = 64, .builtin = BUILTIN_##id, __VA_ARGS__}

const struct column builtin_columns[BUILTINS] = {
    BUILTIN(NONE, "", NONE),
    BUILTIN(TIME, "time_ns", INT),
    BUILTIN(HOST, "host", STRING),
    BUILTIN(RANK, "rank", INT),
    BUILTIN(PID, "pid", INT),
    BUILTIN(TID, "tid", INT),
    BUILTIN(THREAD, "thread", STRING),
    BUILTIN(OBJECT, "object", STRING),
    BUILTIN(LANE, "lane", UINT),
    BUILTIN(SEQ, "seq", UINT),
    BUILTIN(STRUCT, "struct", STRING),
    BUILTIN(CUT_FROM, "cut_from", INT),
    BUILTIN(BUFFER_TYPE, "buffer_type", INT),
    BUILTIN(TEXT, "text", STRING),
    BUILTIN(BINARY, "binary", BOOL),
    BUILTIN(EVENT, "event", STRING),
    BUILTIN(CATEGORY, "category", STRING),
    BUILTIN(NAME, "name", STRING),
    BUILTIN(TRACK, "track", STRING),
    BUILTIN(TRACK_ID, "track_id", UINT),
    BUILTIN(VALUE, "value", NONE),
    BUILTIN(ARGS, "args", GROUP),
    BUILTIN(FLOWS, "flows", POINTER, .is_list = true),
    BUILTIN(FLOW_ENDS, "flow_ends", POINTER, .is_list = true),
    BUILTIN(CORRELATION, "correlation", NONE),
    BUILTIN(EVENT_TIME, "event_time_ns", INT),
    BUILTIN(CLOCK_ID, "clock_id", UINT),
    BUILTIN(TIMESTAMP, "timestamp", UINT),
    BUILTIN(TRIMMED, "trimmed", BOOL),
};

#define BUILTIN_TYPE(label, first, end)                                                                      \
    {                                                                                                        \
        label, .columns = {builtin_columns + (first), (end) - (first)},                                      \
               .fields = {builtin_columns + (first), (end) - (first)},                                       \
    }

const struct record_type bare_type = BUILTIN_TYPE("text", BUILTIN_BUFFER_TYPE, BUILTIN_EVENT);
const struct record_type event_type = BUILTIN_TYPE("track_events", BUILTIN_EVENT, BUILTINS);

uint32_t unique_name_add(struct table *names, const char *name)
{
    /* Each name keeps its last suffix, so that thousands of equal names take linear time. */
    names->value_size = sizeof(uint32_t);
    uint32_t *repeats = table_get(names, name, strlen(name));
    if (!repeats)
        return table_add(names, name, strlen(name));
    for (;;) {
        char *label;
        const int length = asprintf(&label, "%s#%u", name, ++*repeats + 1);
        if (length < 0)
            return TABLE_NONE;
        const uint32_t count = table_count(names);
        const uint32_t number = table_add(names, label, (size_t)length);
        free(label);
        if (number >= count)
            return number;
    }
}

static bool name_column(struct record_type *type, struct column *column, const char *name)
{
    const uint32_t number = unique_name_add(&type->names, name);
    return number != TABLE_NONE && (column->name = table_key(&type->names, number, NULL));
}

/* Of several names for one value the first counts, so equal values keep their order. */
static int compare_names(const void *left, const void *right, void *column)
{
    const struct ut_named_value *const *a = left, *const *b = right;
    const int order = COMPARE((*a)->value & column_mask(column), (*b)->value & column_mask(column));
    return order != 0 ? order : COMPARE(*a, *b);
}

static bool sort_names(struct column *column)
{
    const struct ut_field *field = column->field;
    if (!(column->sorted_names = calloc(field->value_count, sizeof *column->sorted_names)))
        return false;
    for (uint32_t i = 0; i < field->value_count; i++)
        column->sorted_names[i] = &field->values[i];
    qsort_r(column->sorted_names, field->value_count, sizeof *column->sorted_names, compare_names, column);
    return true;
}

static bool describe(struct record_types *types, const struct ut_field *field, struct column *column)
{
    *column = (struct column){
        .field = field,
        .type = field->nested                    ? VALUE_GROUP
                : field->type == UT_TYPE_STRING  ? VALUE_STRING
                : ut_type_is_float(field->type)  ? VALUE_DOUBLE
                : field->show == UT_SHOW_BOOL    ? VALUE_BOOL
                : ut_type_is_signed(field->type) ? VALUE_INT
                                                 : VALUE_UINT,
        .is_list = field->is_array,
        .bits = field->nested ? 64 : (uint8_t)ut_field_bits(field),
        .count = field->count,
        .first_bit = field->bit_offset,
        .size = field->element_size,
        .offset = {field->offset[UT_READING_PACKED], field->offset[UT_READING_NATURAL]},
    };
    if (field->type == UT_TYPE_STRING) {
        column->size = 0; /* It has no fixed place. */
        column->count = UT_PAYLOAD_MAX + sizeof CUT_MARK;
        return true;
    }
    const bool is_shown_as_numbers = field->show == UT_SHOW_HEX || field->show == UT_SHOW_BIN;
    if (field->is_array &&
        (types->as_shown ? column_holds_text(column) && !is_shown_as_numbers : field->type == UT_TYPE_CHAR))
        *column = column_as_text(column);
    if (field->nested)
        return (column->members = record_types_get(types, field->nested));
    return field->naming != UT_NAMING_ENUM || field->value_count == 0 || sort_names(column);
}

static struct column member_of(const struct column *group, struct column member)
{
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
        member.offset[reading] += group->offset[reading];
    return member;
}

static bool flatten(struct record_type *type)
{
    ARRAY_OF(struct column) flat = {0};
    bool added = true;
    for (uint32_t i = 0; added && i < type->fields.count; i++) {
        const struct column *field = &type->fields.items[i];
        if (!field->members || field->is_list) {
            added = ARRAY_PUSH(&flat, *field);
            continue;
        }
        for (uint32_t j = 0; added && j < field->members->columns.count; j++) {
            struct column column = member_of(field, field->members->columns.items[j]);
            char *path;
            if ((added = asprintf(&path, "%s.%s", field->name, column.name) >= 0)) {
                added = name_column(type, &column, path) && ARRAY_PUSH(&flat, column);
                free(path);
            }
        }
    }
    type->columns = (struct column_list){flat.items, (uint32_t)flat.count};
    return added;
}

const struct record_type *record_types_get(struct record_types *types, const struct ut_layout *layout)
{
    if (types->last && types->last->layout == layout)
        return types->last;
    types->by_layout.value_size = sizeof(struct record_type);
    struct record_type *type = table_put(&types->by_layout, &layout, sizeof layout);
    /* One with a name but no layout has failed before. */
    if (!type || type->name)
        return type && type->layout ? types->last = type : NULL;
    struct column *fields = calloc(layout->field_count + 1, sizeof *fields);
    *type = (struct record_type){layout->name, .fields = {fields, fields ? layout->field_count : 0}};
    for (uint32_t i = 0; i < type->fields.count; i++) {
        if (!describe(types, &layout->fields[i], &fields[i]) ||
            !name_column(type, &fields[i], layout->fields[i].name))
            return NULL;
    }
    if (!fields || !flatten(type))
        return NULL;
    type->layout = layout;
    return type;
}

void record_types_release(struct record_types *types)
{
    for (uint32_t i = 0; i < table_count(&types->by_layout); i++) {
        struct record_type *type = table_value(&types->by_layout, i);
        for (uint32_t j = 0; j < type->fields.count; j++)
            free(type->fields.items[j].sorted_names);
        free((void *)type->fields.items);
        free((void *)type->columns.items);
        table_release(&type->names);
    }
    table_release(&types->by_layout);
    types->last = NULL;
}

bool column_holds_text(const struct column *column)
{
    const bool is_integer = column->type == VALUE_UINT || column->type == VALUE_INT;
    return column->type == VALUE_STRING || column->field->type == UT_TYPE_CHAR ||
           (column->field->show == UT_SHOW_CHAR && is_integer && column->bits == 8 * column->size &&
            (!column->is_list || column->size == 1));
}

struct column column_as_text(const struct column *column)
{
    struct column text = *column;
    text.type = VALUE_STRING;
    text.is_list = false;
    return text;
}

struct column column_as_numbers(const struct column *column)
{
    struct column numbers = *column;
    if (column->type == VALUE_STRING && column->size > 0) {
        numbers.type = VALUE_UINT;
        numbers.is_list = true;
    }
    return numbers;
}

struct column column_item(const struct column *column, uint32_t index)
{
    if (!column->is_list)
        return member_of(column, column->members->fields.items[index]);
    struct column element = *column;
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
        element.offset[reading] += index * column->size;
    element.count = 1;
    element.is_list = false;
    return element;
}

bool column_named(const struct record_type *type, const char *name, struct column *column)
{
    const uint32_t number = table_find(&type->names, name, strlen(name));
    const char *own = number == TABLE_NONE ? NULL : table_key(&type->names, number, NULL);
    for (uint32_t i = 0; own && i < type->columns.count; i++) {
        if (type->columns.items[i].name == own)
            return *column = type->columns.items[i], true;
    }
    return false;
}

/* Narrows the column to the element that `[N]` names, and returns what follows, or null. */
static const char *subscript(struct column *column, const char *text)
{
    *column = column_as_numbers(column);
    if (!column->is_list || !isdigit((unsigned char)text[1]))
        return NULL;
    char *end;
    const unsigned long index = strtoul(text + 1, &end, 10);
    if (*end != ']' || index >= column->count)
        return NULL;
    *column = column_item(column, (uint32_t)index);
    return end + 1;
}

/* A name may itself hold dots and brackets, so the longest one that starts the path wins. */
static const struct column *first_field(const struct record_type *type, const char **path)
{
    for (size_t length = strlen(*path); length > 0; length--) {
        const uint32_t number =
            strchr(".[", (*path)[length]) ? table_find(&type->names, *path, length) : TABLE_NONE;
        if (number < type->fields.count) {
            *path += length;
            return &type->fields.items[number];
        }
    }
    return NULL;
}

bool column_find(const struct record_type *type, const char *path, struct column *column)
{
    *column = builtin_columns[BUILTIN_NONE];
    if (!type->layout) {
        for (uint32_t i = 0; i < type->columns.count; i++) {
            if (strcmp(type->columns.items[i].name, path) == 0)
                *column = type->columns.items[i];
        }
        column->name = path;
        column->is_argument = type == &event_type;
        return column->is_argument || column->builtin != BUILTIN_NONE;
    }
    for (const char *rest = path;; rest++, type = column->members) {
        const struct column *field = first_field(type, &rest);
        if (!field)
            return false;
        *column = member_of(column, *field);
        column->name = path;
        if (*rest == '[' && !(rest = subscript(column, rest)))
            return false;
        if (*rest != '.' || !column->members || column->is_list)
            return *rest == '\0';
    }
}
