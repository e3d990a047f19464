/* What `utrace info` says of a dump. */
#ifndef UTRACE_EXPORT_INFO_INFO_H
#define UTRACE_EXPORT_INFO_INFO_H

#include "decoder/export/info/facts.h"
#include "decoder/reader/input/input.h"
#include "decoder/support/output.h"

struct info_options {
    struct read_options
        reading; /* Its filter chooses processes, and the lanes that have a record that it takes. */
    enum text_or_json format;
    bool lists_modules;
};

/* Describes each dump and hiprofiler trace. It reads every block, and so finds all damage. */
void info_print(const struct input *input, const struct info_options *options, struct output *output,
                struct diag *diag);

/* The catalog is shown with the oldest dump of a process only. */
void info_print_text(struct output *output, const struct trace_dump *dump,
                     const struct catalog_facts *catalog, bool lists_modules, struct diag *diag);

/* One line, complete in itself. */
void info_print_json(struct output *output, const struct trace_dump *dump,
                     const struct catalog_facts *catalog, struct diag *diag);

/* A hiprofiler trace's name, headers and plugins. Damage and a wrong digest go to `diag`. */
void info_print_htrace(struct stores *stores, uint32_t store, bool is_json, struct output *output,
                       struct diag *diag);

/* Ends the line at hand, and starts one with this text, escaped. */
void info_next_line(struct output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
