/* A trace as typed tables, for Arrow and SQLite: one for each struct, and a few of our own. */
#ifndef UTRACE_EXPORT_COMMON_TABLES_H
#define UTRACE_EXPORT_COMMON_TABLES_H

#include "decoder/export/common/column_names.h"
#include "decoder/reader/query/record_view.h"
#include "decoder/reader/query/selection.h"

enum cell_kind {
    CELL_BOOL,
    CELL_INT,
    CELL_UINT,
    CELL_FLOAT,
    CELL_TIME, /* Unix time in nanoseconds. */
    CELL_TEXT,
    CELL_NAME,  /* Text from a small set: an enum, or flags. */
    CELL_GROUP, /* Only in a list. */
};

struct table_column {
    const char *name; /* UTF-8, and unique whatever the letter case. */
    enum cell_kind kind;
    uint8_t bits; /* Of a number: 8, 16, 32 or 64. */
    bool is_list;
    const struct column *model; /* For a group's members and an enum's names; else it may be null. */
};

enum {
    ORIGIN_CELLS = 11, /* The columns that every table of records begins with. */
    CELL_TEXT_MAX = 4 * UT_SPANNING_MAX,
};

enum table_kind {
    TABLE_STRUCT,
    TABLE_TEXT,
    TABLE_TRACK_EVENTS,
    TABLE_SPANS,
    TABLE_PROCESSES,
    TABLE_LANES,
    TABLE_DUMPS,
};

struct data_table {
    const char *name;        /* As a column's. */
    const char *struct_name; /* The same, less what made it unique. */
    enum table_kind kind;
    uint32_t number;
    ARRAY_OF(struct table_column) columns;

    /* Private. */
    struct column_names names;
    struct table places;     /* A field or an argument -> the number of its column */
    struct data_table *twin; /* The next of the same struct name. */
};

struct bound_cell {
    const struct column *column;
    uint32_t place;
};

/* Where the columns of a type go in its table. */
struct table_binding {
    const struct data_table *table;
    ARRAY_OF(struct bound_cell) cells;
};

/* Once made, and surveyed if it has track events, it serves any threads. */
struct tables {
    ARRAY_OF(struct data_table *) all;
    struct data_table *text;
    struct data_table *track_events; /* Null if there are none. */

    /* Private. */
    struct record_types types;
    struct column_names names;
    struct table by_struct_name;
    struct table bindings; /* By layout. */
};

/* Has a table of spans if `has_spans`. Warns where types clash. Null after an error. */
struct tables *tables_create(const struct layout_list *layouts, bool has_spans, struct diag *diag);
void tables_free(struct tables *tables);

/* Null for a layout that was not listed. */
const struct table_binding *tables_binding(const struct tables *tables, const struct ut_layout *layout);

/*
 * Nothing lists the arguments of track events, so they get their columns as a survey meets them. The place is
 * TABLE_NONE for one that has no column.
 */
bool tables_add_argument(struct tables *tables, const struct value_item *argument, struct diag *diag);
uint32_t tables_argument_place(const struct tables *tables, const struct value_item *argument);

/* The type of a struct's column or of a group's member, with its recorded name. */
struct table_column table_column_of(const struct column *column);

/* A value of a column of text or names, in UTF-8, as JSON has it. It may lie in `room`. */
struct text cell_text(const struct value *value, char room[CELL_TEXT_MAX]);

#endif
