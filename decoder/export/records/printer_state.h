/* What the parts of the record printer share. */
#ifndef UTRACE_EXPORT_RECORDS_PRINTER_STATE_H
#define UTRACE_EXPORT_RECORDS_PRINTER_STATE_H

#include "decoder/export/records/csv_columns.h"
#include "decoder/export/records/field_plan.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/export/records/time_text.h"

enum {
    EVENT_COLUMNS = 10, /* In CSV, for track events. */
};

struct layout_plan {
    struct literal title; /* The struct's name, with what surrounds it. */
    struct field_plan fields;
    struct literal ending;
    struct literal line_ending; /* The same and all that follows, in a line without a tail. */
    bool readings_differ;
    bool has_warned;
};

/* What a line's head has after the time. It is kept for each thread of a lane, which mostly has one. */
struct lane_plan {
    struct literal origin;
    uint32_t tid;
    struct layout_plan *layouts[UT_BUFFER_TYPES];
};

struct record_printer {
    struct print_options options;
    enum syntax syntax;
    struct output *output;
    struct diag *diag;
    bool has_tail; /* The options add to the end of each line. */
    bool shows_host;
    bool shows_rank;
    bool shows_pid;
    struct time_text time;
    struct lane_plan *lanes; /* By lane number. */
    struct table layouts;    /* struct ut_layout * -> struct layout_plan */
    bool *arguments_met;     /* For each chosen field: whether a track event has had it. */
    struct track_event_parser *own_events;
    struct table origins; /* Lane number and tid -> struct literal */
    struct csv_columns columns;
    struct literal_pool pool;
};

/* line_parts.c: what stands before and after a record's content. False for want of memory. */
bool print_csv_header(struct record_printer *printer);
bool compile_origin(struct record_printer *printer, const struct record *record, struct lane_plan *plan);
bool print_tail(struct record_printer *printer, const struct record *record);

/* A struct's name or an event's type, with what surrounds it. */
char *put_title(char *to, const struct record_printer *printer, const char *name);

/* event_print.c */
bool print_track_event(struct record_printer *printer, const struct record *record, bool with_title);

#endif
