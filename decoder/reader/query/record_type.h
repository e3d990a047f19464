/* Every record has a type with named, typed columns. How they are stored is known here and in record_view.c.
 */
#ifndef UTRACE_READER_QUERY_RECORD_TYPE_H
#define UTRACE_READER_QUERY_RECORD_TYPE_H

#include "decoder/reader/query/value.h"
#include "decoder/support/table.h"
#include "schema/layout.h"

/* The columns that no layout describes, named as in JSON. */
enum builtin {
    BUILTIN_NONE,
    /* Of every record. */
    BUILTIN_TIME,
    BUILTIN_HOST,
    BUILTIN_RANK,
    BUILTIN_PID,
    BUILTIN_TID,
    BUILTIN_THREAD,
    BUILTIN_OBJECT,
    BUILTIN_LANE,
    BUILTIN_SEQ,
    BUILTIN_STRUCT, /* Also the type of a track event. */
    BUILTIN_CUT_FROM,
    /* Of bare_type. */
    BUILTIN_BUFFER_TYPE,
    BUILTIN_TEXT, /* "0x..." if it is binary. */
    BUILTIN_BINARY,
    /* Of event_type. */
    BUILTIN_EVENT,
    BUILTIN_CATEGORY,
    BUILTIN_NAME,
    BUILTIN_TRACK,
    BUILTIN_TRACK_ID,
    BUILTIN_VALUE,
    BUILTIN_ARGS,
    BUILTIN_FLOWS,
    BUILTIN_FLOW_ENDS,
    BUILTIN_CORRELATION,
    BUILTIN_EVENT_TIME,
    BUILTIN_CLOCK_ID,
    BUILTIN_TIMESTAMP,
    BUILTIN_TRIMMED,
    BUILTINS,
};

/* Copy it freely. It is valid as long as its type, and reads any record of the same layout. */
struct column {
    const char *name;             /* Unique: the second `pad` is `pad#2`. */
    const struct ut_field *field; /* For show, unit, role and the names of values. Never null. */
    enum value_type type;         /* Of the value, or of a list's elements. VALUE_NONE if it varies. */
    bool is_list;
    uint8_t bits;   /* The width of a number. */
    uint32_t count; /* The most elements, or bytes of a string. */

    /* Where it is stored; private to the reader. */
    enum builtin builtin;
    bool is_argument; /* A track event's argument of this name goes before `builtin`. */
    uint8_t first_bit;
    uint32_t size; /* The bytes that one element touches. */
    uint32_t offset[UT_READINGS];
    const struct ut_named_value **sorted_names;

    const struct record_type *members; /* Of a nested struct. Not private. */
};

struct column_list {
    const struct column *items;
    uint32_t count;
};

struct record_type {
    const char *name;
    const struct ut_layout *layout; /* Null in bare_type and event_type. */
    /* Flat: a nested struct gives `header.op` and `header.size`. An array is one list, even of structs. */
    struct column_list columns;
    /* As declared, for outputs that nest: `header` is one group. */
    struct column_list fields;
    struct table names; /* Private: the fields', then the other columns'. */
};

extern const struct column builtin_columns[BUILTINS];
extern const struct record_type bare_type; /* Of records without a layout. */
extern const struct record_type event_type;

/* Makes the type of each layout once. Zero-initialise it. It serves one thread; its types serve any. */
struct record_types {
    bool as_shown; /* For people: `show` decides whether an array of bytes is a string. Else its type does. */
    struct table by_layout;
    const struct record_type *last;
};

/* The layout must outlive `types`. Null for want of memory. */
const struct record_type *record_types_get(struct record_types *types, const struct ut_layout *layout);
void record_types_release(struct record_types *types);

/*
 * `path` is `id`, `dims[2]`, `header.op` or `queues[1].depth`, and must outlive the column. event_type has
 * any name: the argument, in an event that has one, else its own column of that name. Keep the result.
 */
bool column_find(const struct record_type *type, const char *path, struct column *column);

/* One of the flat columns, by its exact name. */
bool column_named(const struct record_type *type, const char *name, struct column *column);

/* An element of a struct's list, or a member of a nested struct. */
struct column column_item(const struct column *column, uint32_t index);

/* Whether it is declared or shown as characters. A `char` that is no array is otherwise a number. */
bool column_holds_text(const struct column *column);

/* The same bytes of a struct, read as a string or, if it is one, as a list of numbers. */
struct column column_as_text(const struct column *column);
struct column column_as_numbers(const struct column *column);

/* The bits that a number of this column has: undoes sign extension. */
static inline uint64_t column_mask(const struct column *column)
{
    return UINT64_MAX >> (64 - column->bits);
}

/* Adds `name`, or the first of `name#2`, `name#3`... that is new, and returns its number or TABLE_NONE. */
uint32_t unique_name_add(struct table *names, const char *name);

#endif
