/* Prints records as lines of text, JSON or CSV. Each layout is compiled into a plan when it is first met. */
#ifndef UTRACE_EXPORT_RECORDS_RECORD_PRINTER_H
#define UTRACE_EXPORT_RECORDS_RECORD_PRINTER_H

#include "decoder/reader/query/selection.h"
#include "decoder/reader/symbols/call_sites.h"
#include "decoder/support/output.h"

enum record_format {
    RECORD_FORMAT_TEXT,
    RECORD_FORMAT_JSON,
    RECORD_FORMAT_CSV,
};

enum time_style {
    TIME_STYLE_LOCAL,
    TIME_STYLE_UTC,
    TIME_STYLE_RELATIVE, /* Seconds from `origin_ns`. */
};

/* Zeroed, it gives plain text. What it points to must outlive the printer. */
struct print_options {
    enum record_format format;
    enum time_style time_style;
    int64_t origin_ns;
    bool colour;
    bool thread_names;
    bool omits_header;
    bool raw;            /* Add each record's bytes. */
    char *const *fields; /* Paths (see column_find) of the only fields to print, in this order. */
    size_t field_count;
    struct call_sites *call_sites;     /* Null to leave call sites out. */
    struct track_event_parser *events; /* A parser to share, or null. */
    /* CSV has a column for each field of these layouts, and can print no others. */
    const struct ut_layout *const *layouts;
    size_t layout_count;
    bool has_track_events; /* CSV needs their columns. */
};

/* Whether colour suits the output: a terminal that is not dumb, with NO_COLOR unset. */
bool colour_suits(const struct output *output);

struct record_printer;

/*
 * For the records of one trace, which must outlive it; apply any schema first. Text names host, rank and pid
 * where the trace's processes differ in them. CSV's header is written at once. Null after an error.
 */
struct record_printer *record_printer_create(const struct trace *trace, const struct print_options *options,
                                             struct output *output);
void record_printer_free(struct record_printer *printer);

/*
 * One line. `event` is null, or the record parsed if it is a track event. False after an error, or once the
 * output has failed.
 */
bool record_printer_line(struct record_printer *printer, const struct record *record,
                         const struct track_event *event);

static inline bool record_printer_print(struct record_printer *printer, const struct record *record)
{
    return record_printer_line(printer, record, NULL);
}

/* The same for each record of a selection that has started. */
bool record_printer_selection(struct record_printer *printer, struct selection *selection);

/* Of a struct, in text: only the fields, each after a space, with no line end: ` id=7 op=launch`. */
bool record_printer_fields(struct record_printer *printer, const struct record *record);

#endif
