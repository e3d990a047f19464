/* The formats of a finished report. Each writer is false after an error, or else for want of memory. */
#ifndef UTRACE_ANALYSIS_PROFILE_WRITERS_H
#define UTRACE_ANALYSIS_PROFILE_WRITERS_H

#include "decoder/analysis/profile/row_set.h"
#include "decoder/analysis/profile/source.h"

struct report {
    const struct report_options *options;
    struct profile *profile;
    struct source
        *sources[SIDES]; /* The second is null but in a diff. Events are numbered as in the first. */
    bool *is_left_out;   /* By event: a diff found no partner for it. */
    struct row_set rows; /* Not for the exports. */
};

bool write_text(const struct report *report, struct output *output);
bool write_json(const struct report *report, struct output *output);
bool write_proto(const struct report *report, struct output *output);
bool write_html(const struct report *report, struct output *output);
bool write_folded(const struct report *report, struct output *output);

/*
 * JSON is written by hand here: json-c needs 1.5 KiB and several microseconds for each node of a call tree.
 * Both write `prefix` and then the value.
 */
static inline void output_json_string(struct output *output, const char *prefix, const char *text)
{
    output_string(output, prefix);
    output_char(output, '"');
    output_escaped(output, text, strlen(text), ESCAPE_JSON);
    output_char(output, '"');
}

static inline void output_json_number(struct output *output, const char *prefix, amount value)
{
    output_string(output, prefix);
    output_amount(output, value);
}

#endif
