/* The input and filter options of everything that reads records. */
#ifndef UTRACE_READER_QUERY_READ_OPTIONS_H
#define UTRACE_READER_QUERY_READ_OPTIONS_H

#include "decoder/reader/query/filter.h"
#include "decoder/support/options.h"

enum {
    THREADS_MAX = 1024
};

/* Zero-initialise it, fill it through read_option_rows, and then call read_options_finish. */
struct read_options {
    word_list paths;
    word_list schemas;
    word_list symbol_dirs;
    uint64_t threads;
    bool utc;
    const char *since; /* These become part of the filter once --utc is known. */
    const char *until;
    struct filter filter;
};

extern const struct option_row read_option_rows[];
extern const struct option_row last_option_rows[]; /* --last and --per-thread, for a struct filter. */
extern const char read_options_help[];

option_taker option_names; /* name_set. */
option_taker option_ids;   /* id_set. */

/* False after an error. */
bool read_options_finish(struct read_options *options, struct diag *diag);

/* Parses a command's words with its own table and this one, and finishes. Operands are paths. */
bool read_options_parse(struct read_options *options, struct option_table own, char *const *words,
                        size_t count, struct diag *diag);

void read_options_release(struct read_options *options);

#endif
