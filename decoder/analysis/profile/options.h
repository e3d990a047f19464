/* What a report is asked to do. */
#ifndef UTRACE_ANALYSIS_PROFILE_OPTIONS_H
#define UTRACE_ANALYSIS_PROFILE_OPTIONS_H

#include "decoder/reader/query/read_options.h"

enum key_kind {
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_DSO,
    KEY_FUNC,
    KEY_FROM_DSO,
    KEY_FROM_FUNC,
    /* From here on for dumps only. */
    KEY_OBJECT,
    KEY_STRUCT,
    KEY_RANK,
    KEY_HOST,
    KEY_SLICE,
    KEY_FIELD,
    NAMED_KEYS = KEY_FIELD,
};

enum {
    KEYS_MAX = 32
};

struct report_key {
    enum key_kind kind;
    const char *title; /* For a field, its path. */
    bool leads_stack;  /* Folded stacks and flame graphs start with its value. */
};

enum report_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_PROTO,
    FORMAT_HTML,
    FORMAT_FOLDED,
};

/* Zero-initialise it. The words that it was parsed from must outlive it. */
struct report_options {
    struct read_options reading;
    word_list diff_inputs;
    const char *output; /* Null for stdout. */
    enum report_format format;

    name_set sort_words;
    struct report_key keys[KEYS_MAX];
    size_t key_count;
    struct table filters[NAMED_KEYS]; /* Sets of values. An empty one takes all. */

    const char *weight; /* A field's path, or null. */
    bool weighs_time;   /* Slice durations, unless there are no slices and `weight` is a field. */
    float limit_percent;
    float stack_limit_percent;
    bool call_stack;
    bool branch;
    bool counts_inlined;
    bool is_absolute; /* A diff compares weights, and not shares. */
    bool hide_count;
    bool dump_options;
    bool debug;
    bool help;
    bool formats[FORMAT_FOLDED + 1]; /* Those that switches have asked for. */
};

extern const char report_help[];

/* Adds words to the options, and finishes them. False after an error. Warns of options that others overrule.
 */
bool report_options_parse(struct report_options *options, char *const *words, size_t count,
                          struct diag *diag);
void report_options_release(struct report_options *options);

const char *key_name(enum key_kind kind);

static inline bool key_is_of_frame(enum key_kind kind)
{
    return kind >= KEY_DSO && kind <= KEY_FROM_FUNC;
}

static inline bool key_is_number(enum key_kind kind)
{
    return kind == KEY_PID || kind == KEY_TID || kind == KEY_RANK;
}

static inline bool report_is_diff(const struct report_options *options)
{
    return options->diff_inputs.count > 0;
}

static inline unsigned report_sides(const struct report_options *options)
{
    return report_is_diff(options) ? 2 : 1;
}

/* These two formats hold every sample, whatever the sort keys and filters. */
static inline bool report_is_export(const struct report_options *options)
{
    return options->format == FORMAT_JSON || options->format == FORMAT_PROTO;
}

static inline bool report_needs_stacks(const struct report_options *options)
{
    return options->call_stack || options->format != FORMAT_TEXT;
}

#endif
