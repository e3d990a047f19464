#include "decoder/analysis/profile/options.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELD_PREFIX "field:"

enum option_kind {
    /* These take a value. */
    OPTION_INPUT,
    OPTION_OUTPUT,
    OPTION_DIFF,
    OPTION_SYMBOL_DIR,
    OPTION_SCHEMA,
    OPTION_WHERE,
    OPTION_SORT,
    OPTION_WEIGHT,
    OPTION_FILTER,
    OPTION_LIMIT,
    OPTION_STACK_LIMIT,
    /* These take none. */
    OPTION_FORMAT,
    OPTION_CALL_STACK,
    OPTION_BRANCH,
    OPTION_HIDE_COUNT,
    OPTION_DUMP_OPTIONS,
    OPTION_DEBUG,
    OPTION_HELP,
};

struct option_name {
    const char *name;
    enum option_kind kind;
    unsigned which; /* A filter's key, or a format. */
};

static const struct option_name option_names[] = {
    {"-i", OPTION_INPUT, 0},
    {"--input", OPTION_INPUT, 0},
    {"-o", OPTION_OUTPUT, 0},
    {"--output", OPTION_OUTPUT, 0},
    {"--diff", OPTION_DIFF, 0},
    {"--symbol-dir", OPTION_SYMBOL_DIR, 0},
    {"--schema", OPTION_SCHEMA, 0},
    {"--where", OPTION_WHERE, 0},
    {"--sort", OPTION_SORT, 0},
    {"--weight", OPTION_WEIGHT, 0},
    {"--comms", OPTION_FILTER, KEY_COMM},
    {"--pids", OPTION_FILTER, KEY_PID},
    {"--tids", OPTION_FILTER, KEY_TID},
    {"--dsos", OPTION_FILTER, KEY_DSO},
    {"--funcs", OPTION_FILTER, KEY_FUNC},
    {"--from_dsos", OPTION_FILTER, KEY_FROM_DSO},
    {"--from_funcs", OPTION_FILTER, KEY_FROM_FUNC},
    {"--objects", OPTION_FILTER, KEY_OBJECT},
    {"--structs", OPTION_FILTER, KEY_STRUCT},
    {"--ranks", OPTION_FILTER, KEY_RANK},
    {"--hosts", OPTION_FILTER, KEY_HOST},
    {"--slices", OPTION_FILTER, KEY_SLICE},
    /* As `utrace decode` spells them. */
    {"--object", OPTION_FILTER, KEY_OBJECT},
    {"--struct", OPTION_FILTER, KEY_STRUCT},
    {"--rank", OPTION_FILTER, KEY_RANK},
    {"--limit-percent", OPTION_LIMIT, 0},
    {"--call-stack-limit-percent", OPTION_STACK_LIMIT, 0},
    {"--json", OPTION_FORMAT, FORMAT_JSON},
    {"--proto", OPTION_FORMAT, FORMAT_PROTO},
    {"--html", OPTION_FORMAT, FORMAT_HTML},
    {"--folded", OPTION_FORMAT, FORMAT_FOLDED},
    {"-s", OPTION_CALL_STACK, 0},
    {"--call-stack", OPTION_CALL_STACK, 0},
    {"--branch", OPTION_BRANCH, 0},
    {"--hide_count", OPTION_HIDE_COUNT, 0},
    {"--dumpoptions", OPTION_DUMP_OPTIONS, 0},
    {"--debug", OPTION_DEBUG, 0},
    {"-h", OPTION_HELP, 0},
    {"--help", OPTION_HELP, 0},
};

static const char *const format_options[] = {"", "--json", "--proto", "--html", "--folded"};
static const char *const default_outputs[] = {NULL, "perf.json", "perf.proto", "perf.html", NULL};

const char *key_name(enum key_kind kind)
{
    static const char *const names[NAMED_KEYS] = {"comm",      "pid",    "tid",    "dso",  "func", "from_dso",
                                                  "from_func", "object", "struct", "rank", "host", "slice"};
    return names[kind];
}

bool report_complain(struct report_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(options->complaint, sizeof options->complaint, format, arguments);
    va_end(arguments);
    return false;
}

/* hiperf has both - and _ between words, so either will do. */
static const struct option_name *find_option(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(option_names); i++) {
        const char *name = option_names[i].name;
        size_t at = 0;
        while (at < length && (word[at] == name[at] ||
                               (at > 1 && name[at] && strchr("-_", word[at]) && strchr("-_", name[at]))))
            at++;
        if (at == length && name[at] == '\0')
            return &option_names[i];
    }
    return NULL;
}

static bool parse_percent(struct report_options *options, const char *name, const char *text, float *percent)
{
    char *end;
    *percent = strtof(text, &end);
    return (end > text && end[*end == '%'] == '\0' && *percent >= 0 && *percent <= 100) ||
           report_complain(options, "%s takes a number from 0 to 100, not '%s'", name, text);
}

static bool add_filter(struct report_options *options, const struct option_name *option, const char *list)
{
    if (option->which == KEY_RANK)
        return id_set_add(&options->ranks, list) ||
               report_complain(options, "%s takes numbers and ranges, such as 0-3,7, not '%s'", option->name,
                               list);
    struct table *values = &options->filters[option->which];
    name_set members = {0};
    /* The list counts as one value too, so that a C++ name with commas can be pasted as it is. */
    bool added = name_set_add(&members, list) && table_add(values, list, strlen(list)) != TABLE_NONE;
    for (size_t i = 0; added && i < members.count; i++) {
        const char *value = members.items[i];
        if (key_is_number(option->which)) {
            if (value[strspn(value, "0123456789")] != '\0')
                added = report_complain(options, "%s takes numbers, not '%s'", option->name, value);
            while (value[0] == '0' && value[1] != '\0')
                value++;
        }
        added = added && table_add(values, value, strlen(value)) != TABLE_NONE;
    }
    name_set_release(&members);
    return added;
}

static const char *without_field_prefix(const char *word)
{
    return strncmp(word, FIELD_PREFIX, strlen(FIELD_PREFIX)) == 0 ? word + strlen(FIELD_PREFIX) : word;
}

static bool take_value(struct report_options *options, const struct option_name *option, char *value)
{
    if (*value == '\0' && option->kind != OPTION_OUTPUT)
        return report_complain(options, "%s needs a value that is not empty", option->name);
    switch (option->kind) {
    case OPTION_INPUT:
        return ARRAY_PUSH(&options->inputs, value);
    case OPTION_OUTPUT:
        options->output = *value ? value : NULL;
        return true;
    case OPTION_DIFF:
        return ARRAY_PUSH(&options->diff_inputs, value);
    case OPTION_SYMBOL_DIR:
        return ARRAY_PUSH(&options->symbol_dirs, value);
    case OPTION_SCHEMA:
        return ARRAY_PUSH(&options->schemas, value);
    case OPTION_WHERE:
        return ARRAY_PUSH(&options->conditions, value);
    case OPTION_SORT:
        return name_set_add(&options->sort_words, value) &&
               (options->sort_words.count > 0 || report_complain(options, "--sort names no key"));
    case OPTION_WEIGHT:
        options->weighs_time = strcmp(value, "duration") == 0;
        options->weight = without_field_prefix(value);
        return true;
    case OPTION_FILTER:
        return add_filter(options, option, value);
    default:
        return parse_percent(options, option->name, value,
                             option->kind == OPTION_LIMIT ? &options->limit_percent
                                                          : &options->stack_limit_percent);
    }
}

static bool take_switch(struct report_options *options, const struct option_name *option)
{
    if (option->kind == OPTION_FORMAT) {
        if (options->format != FORMAT_TEXT && options->format != option->which)
            return report_complain(options, "%s and %s exclude each other", format_options[options->format],
                                   option->name);
        options->format = option->which;
    }
    options->call_stack |= option->kind == OPTION_CALL_STACK;
    options->branch |= option->kind == OPTION_BRANCH;
    options->hide_count |= option->kind == OPTION_HIDE_COUNT;
    options->dump_options |= option->kind == OPTION_DUMP_OPTIONS;
    options->debug |= option->kind == OPTION_DEBUG;
    options->help |= option->kind == OPTION_HELP;
    return true;
}

static bool parse_words(struct report_options *options, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *word = words[i];
        if (word[0] != '-' || word[1] == '\0')
            return report_complain(
                options, "unexpected argument '%s'; name the input with -i and the output with -o", word);
        const size_t length = word[1] == '-' ? strcspn(word, "=") : strlen(word);
        const struct option_name *option = find_option(word, length);
        if (!option)
            return report_complain(options, "unknown option %s", word);
        const bool is_switch = option->kind >= OPTION_FORMAT, has_value = word[length] == '=';
        if (is_switch && has_value)
            return report_complain(options, "%s takes no value", option->name);
        if (!is_switch && !has_value && i + 1 == count)
            return report_complain(options, "%s needs a value", word);
        if (!(is_switch ? take_switch(options, option)
                        : take_value(options, option, has_value ? word + length + 1 : words[++i])))
            return false;
    }
    return true;
}

static void settle_conflicts(struct report_options *options, struct diag *diag)
{
    const char *format = format_options[options->format];
    if (options->branch && options->format != FORMAT_TEXT) {
        diag_warning(diag, "--branch is for text only, and is ignored with %s", format);
        options->branch = false;
    }
    if (options->branch && options->call_stack)
        diag_warning(diag, "branches have no call trees, so --call-stack is ignored");
    options->call_stack &= options->format == FORMAT_TEXT && !options->branch;
    if (report_is_diff(options) && (options->call_stack || report_is_export(options))) {
        diag_warning(diag, "--diff is ignored with %s", options->call_stack ? "--call-stack" : format);
        options->diff_inputs.count = 0;
    }
}

static void add_key(struct report_options *options, enum key_kind kind, bool leads_stack)
{
    options->keys[options->key_count++] = (struct report_key){kind, key_name(kind), leads_stack};
}

static bool choose_keys(struct report_options *options)
{
    if (options->sort_words.count > KEYS_MAX)
        return report_complain(options, "--sort takes at most %d keys", KEYS_MAX);
    for (size_t i = 0; i < options->sort_words.count; i++) {
        const char *word = options->sort_words.items[i];
        enum key_kind kind = KEY_COMM;
        while (kind < KEY_FIELD && strcmp(word, key_name(kind)) != 0)
            kind++;
        options->keys[options->key_count++] =
            (struct report_key){kind, without_field_prefix(word), !key_is_of_frame(kind)};
    }
    if (options->key_count > 0)
        return true;
    add_key(options, KEY_COMM, true);
    if (!report_is_diff(options)) {
        add_key(options, KEY_PID, false);
        add_key(options, KEY_TID, false);
    }
    if (options->weighs_time && !options->call_stack)
        add_key(options, KEY_SLICE, false);
    add_key(options, KEY_DSO, false);
    add_key(options, KEY_FUNC, false);
    return true;
}

bool report_options_parse(struct report_options *options, char *const *words, size_t count, struct diag *diag)
{
    static char default_input[] = "perf.data";
    if (!parse_words(options, words, count))
        return false;
    settle_conflicts(options, diag);
    if (!options->output)
        options->output = default_outputs[options->format];
    return choose_keys(options) && (options->inputs.count > 0 || ARRAY_PUSH(&options->inputs, default_input));
}

void report_options_release(struct report_options *options)
{
    free(options->inputs.items);
    free(options->diff_inputs.items);
    free(options->symbol_dirs.items);
    free(options->schemas.items);
    free(options->conditions.items);
    free(options->ranks.items);
    name_set_release(&options->sort_words);
    for (size_t i = 0; i < NAMED_KEYS; i++)
        table_release(&options->filters[i]);
}
