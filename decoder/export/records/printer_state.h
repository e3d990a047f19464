/* What the parts of the record printer share. */
#ifndef UTRACE_EXPORT_RECORDS_PRINTER_STATE_H
#define UTRACE_EXPORT_RECORDS_PRINTER_STATE_H

#include "decoder/export/records/shortcuts.h"
#include "decoder/export/records/time_text.h"

enum {
    RECENT_PLANS = 64,
    HEAD_ROOM = 4096, /* Times, and the names of host, thread and object, all escaped. */
};

struct labelled_column {
    struct literal label; /* With its separator; in CSV, the commas since the column before. */
    struct column column;
};

/* How to print the records of one type and reading. */
struct plan {
    const struct record_type *type;
    const struct ut_layout *layout;
    uint64_t usual_length; /* Of the last record that took the shortcuts and had no tail. */
    struct literal title;
    ARRAY_OF(struct labelled_column) columns;
    struct literal ending;
    struct shortcuts shortcuts; /* The columns and the ending at once. */
};

/* What a line's head has after the time. It is kept for each thread of a lane, which mostly has one. */
struct origin {
    const char *text;
    uint32_t size;
    uint32_t tid;
};

struct record_printer {
    struct print_options options;
    struct value_printer line;
    const struct trace *trace;
    struct diag *diag;
    bool shows[BUILTINS]; /* In the head. */
    char line_end[2];     /* Of a line with no tail. */
    uint8_t line_end_size;
    struct time_text time;
    struct origin *lanes; /* By lane number. */
    struct table origins; /* Lane number and tid -> struct literal */
    struct record_types types;
    struct table plans; /* Type and reading -> struct plan */
    struct plan *recent[RECENT_PLANS];
    struct table csv_columns; /* The names of the fields' columns, in order. */
    bool *arguments_met;      /* For each chosen field: whether a track event has had it. */
    struct track_event_parser *own_events;
    struct literal_pool pool;
};

/* csv.c. Both are false after an error. */
bool csv_collect_columns(struct record_printer *printer);
bool csv_print_header(struct record_printer *printer);
/* What fills cell `index` after `struct`; its name is null if nothing does. False past the last. */
bool csv_cell(const struct record_printer *printer, const struct record_type *type, uint32_t index,
              struct column *column);

/* content.c: what stands between a line's head and its tail. Null or false for want of memory. */
struct plan *plan_of(struct record_printer *printer, const struct record_view *view);
bool print_content(struct record_printer *printer, const struct plan *plan, struct record_view *view);

/* line_parts.c */
bool compile_origin(struct record_printer *printer, struct record_view *view, struct origin *origin);
bool print_tail(struct record_printer *printer, struct record_view *view);

#endif
