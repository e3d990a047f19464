#include "decoder/analysis/profile/options.h"

#include <stdlib.h>
#include <string.h>

#define FIELD_PREFIX "field:"

static const char *const format_options[] = {"", "--json", "--proto", "--html", "--folded"};
static const char *const default_outputs[] = {NULL, "perf.json", "perf.proto", "perf.html", NULL};

const char *key_name(enum key_kind kind)
{
    static const char *const names[NAMED_KEYS] = {"comm",      "pid",    "tid",    "dso",  "func", "from_dso",
                                                  "from_func", "object", "struct", "rank", "host", "slice"};
    return names[kind];
}

static bool take_percent(void *member, const struct option_use *use)
{
    char *end;
    const float percent = *(float *)member = strtof(use->value, &end);
    return (end > use->value && end[*end == '%'] == '\0' && percent >= 0 && percent <= 100) ||
           option_refuse(use, "a number from 0 to 100");
}

/* A row's `detail` is set if the values are numbers. */
static bool take_filter(void *member, const struct option_use *use)
{
    if (*use->value == '\0')
        return option_refuse(use, "a value that is not empty");
    name_set members = {0};
    /* The list counts as one value too, so that a C++ name with commas can be pasted as it is. */
    bool added = (name_set_add(&members, use->value) &&
                  table_add(member, use->value, strlen(use->value)) != TABLE_NONE) ||
                 diag_no_memory(use->diag);
    for (size_t i = 0; added && i < members.count; i++) {
        const char *value = members.items[i];
        if (use->detail && value[strspn(value, "0123456789")] != '\0')
            added = option_refuse(use, use->detail);
        while (use->detail && value[0] == '0' && value[1] != '\0')
            value++;
        added = added && (table_add(member, value, strlen(value)) != TABLE_NONE || diag_no_memory(use->diag));
    }
    name_set_release(&members);
    return added;
}

static const char *without_field_prefix(const char *word)
{
    return strncmp(word, FIELD_PREFIX, strlen(FIELD_PREFIX)) == 0 ? word + strlen(FIELD_PREFIX) : word;
}

static bool take_weight(void *member, const struct option_use *use)
{
    struct report_options *options = member;
    options->weighs_time = strcmp(use->value, "duration") == 0;
    options->weight = without_field_prefix(use->value);
    return *use->value != '\0' || option_refuse(use, "a value that is not empty");
}

#define AT(member) offsetof(struct report_options, member)
static const struct option_row rows[] = {
    {"-o --output", option_text, AT(output), NULL},
    {"--diff", option_words, AT(diff_inputs), NULL},
    {"--sort", option_names, AT(sort_words), NULL},
    {"--weight", take_weight, 0, NULL},
    {"--comms", take_filter, AT(filters[KEY_COMM]), NULL},
    {"--pids", take_filter, AT(filters[KEY_PID]), "numbers"},
    {"--tids", take_filter, AT(filters[KEY_TID]), "numbers"},
    {"--dsos", take_filter, AT(filters[KEY_DSO]), NULL},
    {"--funcs", take_filter, AT(filters[KEY_FUNC]), NULL},
    {"--from-dsos", take_filter, AT(filters[KEY_FROM_DSO]), NULL},
    {"--from-funcs", take_filter, AT(filters[KEY_FROM_FUNC]), NULL},
    {"--objects", take_filter, AT(filters[KEY_OBJECT]), NULL},
    {"--structs", take_filter, AT(filters[KEY_STRUCT]), NULL},
    {"--hosts", take_filter, AT(filters[KEY_HOST]), NULL},
    {"--slices", take_filter, AT(filters[KEY_SLICE]), NULL},
    {"--ranks", option_ids, AT(reading.filter.ranks), NULL},
    {"--limit-percent", take_percent, AT(limit_percent), NULL},
    {"--call-stack-limit-percent", take_percent, AT(stack_limit_percent), NULL},
    {"--json", option_switch, AT(formats[FORMAT_JSON]), NULL},
    {"--proto", option_switch, AT(formats[FORMAT_PROTO]), NULL},
    {"--html", option_switch, AT(formats[FORMAT_HTML]), NULL},
    {"--folded", option_switch, AT(formats[FORMAT_FOLDED]), NULL},
    {"-s --call-stack", option_switch, AT(call_stack), NULL},
    {"--branch", option_switch, AT(branch), NULL},
    {"--inline", option_switch, AT(counts_inlined), NULL},
    {"--absolute", option_switch, AT(is_absolute), NULL},
    {"--hide-count", option_switch, AT(hide_count), NULL},
    {"--dumpoptions", option_switch, AT(dump_options), NULL},
    {"--debug", option_switch, AT(debug), NULL},
    {"-h --help", option_switch, AT(help), NULL},
    {0},
};

static bool choose_format(struct report_options *options, struct diag *diag)
{
    for (enum report_format format = FORMAT_JSON; format < COUNT_OF(options->formats); format++) {
        if (!options->formats[format] || options->format == format)
            continue;
        if (options->format != FORMAT_TEXT)
            return diag_usage(diag, "%s and %s exclude each other", format_options[options->format],
                              format_options[format]);
        options->format = format;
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

static bool choose_keys(struct report_options *options, struct diag *diag)
{
    if (options->sort_words.count > KEYS_MAX)
        return diag_usage(diag, "--sort takes at most %d keys", KEYS_MAX);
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
    word_list *paths = &options->reading.paths;
    if (!read_options_parse(&options->reading, (struct option_table){rows, options}, words, count, diag) ||
        !choose_format(options, diag))
        return false;
    if (options->is_absolute && !report_is_diff(options))
        return diag_usage(diag, "--absolute needs --diff");
    settle_conflicts(options, diag);
    if (!options->output || *options->output == '\0')
        options->output = default_outputs[options->format];
    return choose_keys(options, diag) &&
           (paths->count > 0 || ARRAY_PUSH(paths, default_input) || diag_no_memory(diag));
}

void report_options_release(struct report_options *options)
{
    read_options_release(&options->reading);
    free(options->diff_inputs.items);
    name_set_release(&options->sort_words);
    for (size_t i = 0; i < NAMED_KEYS; i++)
        table_release(&options->filters[i]);
}
