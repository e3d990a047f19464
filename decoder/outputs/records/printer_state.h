/* What the parts of the record printer share. */
#ifndef UTRACE_OUTPUTS_PRINTER_STATE_H
#define UTRACE_OUTPUTS_PRINTER_STATE_H

#include "decoder/outputs/record_printer.h"
#include "decoder/outputs/records/csv_columns.h"
#include "decoder/outputs/records/field_plan.h"
#include "decoder/outputs/records/time_text.h"

enum {
    EVENT_COLUMNS = 10, /* In CSV, for track events. */
};

struct layout_plan {
    struct literal title; /* The struct's name, with what surrounds it. */
    struct field_plan fields;
    struct literal ending;
    bool has_warned;
};

/* The parts of a line's head that are the same for all records of a lane. */
struct lane_plan {
    struct literal before_tid;
    struct literal after_tid;
    struct layout_plan *layouts[UT_BUFFER_TYPES];
};

struct record_printer {
    struct print_options options;
    enum syntax syntax;
    struct output *output;
    struct diag *diag;
    bool shows_host;
    bool shows_rank;
    bool shows_pid;
    struct time_text time;
    struct lane_plan *lanes; /* By lane number. */
    struct table layouts;    /* struct ut_layout * -> struct layout_plan */
    struct track_event_parser *own_events;
    struct csv_columns columns;
    struct literal_pool pool;
};

/* line_parts.c: what stands before and after a record's content. False for want of memory. */
bool print_csv_header(struct record_printer *printer);
bool print_head(struct record_printer *printer, const struct record *record);
bool print_tail(struct record_printer *printer, const struct record *record);

/* A struct's name or an event's type, with what surrounds it. */
char *put_title(char *to, const struct record_printer *printer, const char *name);

/* event_print.c */
bool print_track_event(struct record_printer *printer, const struct record *record, bool with_title);

#endif
