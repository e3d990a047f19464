/* What a report is asked to do. The command and the library parse the same words, so getopt's state is
 * avoided. */
#ifndef UTRACE_ANALYSIS_PROFILE_OPTIONS_H
#define UTRACE_ANALYSIS_PROFILE_OPTIONS_H

#include "decoder/reader/query/filter.h"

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
    ARRAY_OF(char *) inputs;
    ARRAY_OF(char *) diff_inputs;
    ARRAY_OF(char *) symbol_dirs;
    ARRAY_OF(char *) schemas;
    ARRAY_OF(char *) conditions;
    const char *output; /* Null for stdout. */
    enum report_format format;

    name_set sort_words;
    struct report_key keys[KEYS_MAX];
    size_t key_count;
    struct table filters[NAMED_KEYS]; /* Sets of values. An empty one takes all. */
    id_set ranks;

    const char *weight; /* A field's path, or null. */
    bool weighs_time;   /* Slice durations, unless there are no slices and `weight` is a field. */
    float limit_percent;
    float stack_limit_percent;
    bool call_stack;
    bool branch;
    bool hide_count;
    bool dump_options;
    bool debug;
    bool help;

    char complaint[1024]; /* Why the usage is wrong. */
};

extern const char report_help[];

/* False with a complaint, or else for want of memory. It warns of options that others overrule. */
bool report_options_parse(struct report_options *options, char *const *words, size_t count,
                          struct diag *diag);
void report_options_release(struct report_options *options);

/* Sets the complaint and returns false. */
bool report_complain(struct report_options *options, const char *format, ...) DIAG_FORMAT;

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
