/* Prints the records of a live process as they come, from repeated snapshots of its rings. */
#ifndef UTRACE_EXPORT_RECORDS_FOLLOW_H
#define UTRACE_EXPORT_RECORDS_FOLLOW_H

#include "decoder/export/records/record_printer.h"
#include "decoder/reader/live/search.h"
#include "decoder/reader/query/filter.h"
#include "decoder/reader/query/schema_override.h"

struct follow_options {
    uint64_t history; /* How many earlier records to begin with. */
    struct print_options print;
    const struct schema_override *schema;
    const struct filter *filter;
    const word_list *symbol_dirs; /* If there are any, call sites are printed. */
};

/* Follows the chosen rings until their process ends or the output is closed. */
void follow(const struct search *search, const struct follow_options *options, struct output *output);

#endif
