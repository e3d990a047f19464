/* The command line of `utrace decode`. */
#ifndef UTRACE_CLI_DECODE_OPTIONS_H
#define UTRACE_CLI_DECODE_OPTIONS_H

#include "decoder/export/records/record_printer.h"
#include "decoder/reader/query/filter.h"

enum colour_choice {
    COLOUR_AUTO,
    COLOUR_ALWAYS,
    COLOUR_NEVER,
};

struct decode_options {
    struct filter filter;
    enum record_format format;
    enum colour_choice colour;
    bool utc;
    bool relative;
    bool raw;
    bool call_site;
    const char *since; /* Read once --utc is known. */
    const char *until;
    name_set fields;
    ARRAY_OF(char *) schemas;
    ARRAY_OF(char *) symbol_dirs;
    char *const *paths;
    size_t path_count;
};

/* Fills zeroed options, which need releasing in any case. Anything but EXIT_WHOLE has been reported. */
enum exit_status decode_options_parse(int argc, char **argv, struct decode_options *options);
void decode_options_release(struct decode_options *options);

#endif
