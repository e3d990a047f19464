/* One page on what went wrong. docs/explain.md gives the rules. */
#ifndef UTRACE_ANALYSIS_EXPLAIN_EXPLAIN_H
#define UTRACE_ANALYSIS_EXPLAIN_EXPLAIN_H

#include "decoder/reader/input/input.h"
#include "decoder/support/output.h"

struct given_address {
    bool is_given;
    uint64_t value;
};

/* Zeroed, it gives the usual page of text. */
struct explain_options {
    struct read_options reading; /* Its filter and symbol folders count. */
    enum text_or_json format;
    struct given_address address;
    bool shows_all; /* Nothing is left out to fit a page. */
};

/*
 * For the ranks of a job, the diagnosis and then a page for each suspect; else a page for each process, the
 * worst first. False after an error, which goes to the trace's diag.
 */
bool explain(const struct input *input, const struct explain_options *options, struct output *output);

#endif
