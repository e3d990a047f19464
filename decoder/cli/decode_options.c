#include "decoder/cli/decode_options.h"

#include <stdlib.h>

#include "decoder/cli/command.h"

enum {
    OPTION_FORMAT = 256,
    OPTION_SCHEMA,
    OPTION_OBJECT,
    OPTION_STRUCT,
    OPTION_PID,
    OPTION_TID,
    OPTION_RANK,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_LAST,
    OPTION_PER_THREAD,
    OPTION_WHERE,
    OPTION_FIELDS,
    OPTION_RAW,
    OPTION_CALL_SITE,
    OPTION_SYMBOL_DIR,
    OPTION_UTC,
    OPTION_RELATIVE,
    OPTION_COLOR,
};

static const struct option long_options[] = {
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"schema", required_argument, NULL, OPTION_SCHEMA},
    {"object", required_argument, NULL, OPTION_OBJECT},
    {"struct", required_argument, NULL, OPTION_STRUCT},
    {"pid", required_argument, NULL, OPTION_PID},
    {"tid", required_argument, NULL, OPTION_TID},
    {"rank", required_argument, NULL, OPTION_RANK},
    {"since", required_argument, NULL, OPTION_SINCE},
    {"until", required_argument, NULL, OPTION_UNTIL},
    {"last", required_argument, NULL, OPTION_LAST},
    {"per-thread", no_argument, NULL, OPTION_PER_THREAD},
    {"where", required_argument, NULL, OPTION_WHERE},
    {"fields", required_argument, NULL, OPTION_FIELDS},
    {"raw", no_argument, NULL, OPTION_RAW},
    {"call-site", no_argument, NULL, OPTION_CALL_SITE},
    {"symbol-dir", required_argument, NULL, OPTION_SYMBOL_DIR},
    {"utc", no_argument, NULL, OPTION_UTC},
    {"relative", no_argument, NULL, OPTION_RELATIVE},
    {"color", required_argument, NULL, OPTION_COLOR},
    {0},
};

static enum exit_status expect(bool is_good, int option, const char *wanted, const char *value)
{
    const char *name = long_options[option - OPTION_FORMAT].name;
    return is_good ? EXIT_WHOLE : usage_error("decode", "--%s takes %s, not '%s'", name, wanted, value);
}

static enum exit_status stored(bool is_stored)
{
    return is_stored || diag_no_memory(&(struct diag){0}) ? EXIT_WHOLE : EXIT_FAILED;
}

static enum exit_status add_names(name_set *set, int option)
{
    if (optarg[strspn(optarg, ", ")] == '\0')
        return expect(false, option, "names, separated by commas", optarg);
    return stored(name_set_add(set, optarg));
}

static enum exit_status add_ids(id_set *set, int option)
{
    return expect(id_set_add(set, optarg), option, "numbers and ranges, such as 0-3,7", optarg);
}

static enum exit_status add_condition(struct filter *filter)
{
    struct where *where = where_parse(optarg, &(struct diag){0});
    if (!where)
        return EXIT_USAGE;
    if (ARRAY_PUSH(&filter->conditions, where))
        return EXIT_WHOLE;
    where_free(where);
    return stored(false);
}

static bool parse_colour(const char *name, enum colour_choice *choice)
{
    static const char *const names[] = {
        [COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never"};
    for (*choice = 0; *choice < COUNT_OF(names); ++*choice) {
        if (strcasecmp(name, names[*choice]) == 0)
            return true;
    }
    return false;
}

static enum exit_status apply(int option, struct decode_options *options)
{
    struct filter *filter = &options->filter;
    switch (option) {
    case OPTION_FORMAT:
        return expect(record_format_parse(optarg, &options->format), option, "text, json or csv", optarg);
    case OPTION_COLOR:
        return expect(parse_colour(optarg, &options->colour), option, "auto, always or never", optarg);
    case OPTION_SCHEMA:
        return stored(ARRAY_PUSH(&options->schemas, optarg));
    case OPTION_SYMBOL_DIR:
        options->call_site = true;
        return stored(ARRAY_PUSH(&options->symbol_dirs, optarg));
    case OPTION_OBJECT:
        return add_names(&filter->objects, option);
    case OPTION_STRUCT:
        return add_names(&filter->structs, option);
    case OPTION_FIELDS:
        return add_names(&options->fields, option);
    case OPTION_PID:
        return add_ids(&filter->pids, option);
    case OPTION_TID:
        return add_ids(&filter->tids, option);
    case OPTION_RANK:
        return add_ids(&filter->ranks, option);
    case OPTION_WHERE:
        return add_condition(filter);
    case OPTION_LAST:
        filter->has_last = true;
        return expect(parse_number(optarg, UINT64_MAX, &filter->last), option, "a count of records", optarg);
    case OPTION_SINCE:
        options->since = optarg;
        break;
    case OPTION_UNTIL:
        options->until = optarg;
        break;
    case OPTION_PER_THREAD:
        filter->last_is_per_thread = true;
        break;
    case OPTION_RAW:
        options->raw = true;
        break;
    case OPTION_CALL_SITE:
        options->call_site = true;
        break;
    case OPTION_UTC:
        options->utc = true;
        break;
    case OPTION_RELATIVE:
        options->relative = true;
        break;
    default:
        return EXIT_USAGE;
    }
    return EXIT_WHOLE;
}

static bool read_bound(const char *text, int option, bool utc, struct time_bound *bound)
{
    static const char wanted[] =
        "a span such as 250ms, or a time such as '2026-03-01 14:05:09.5' or 14:05:09";
    return !text || expect(time_bound_parse(text, utc, bound), option, wanted, text) == EXIT_WHOLE;
}

static bool is_backwards(const struct time_bound *since, const struct time_bound *until)
{
    return since->kind == until->kind && ((since->kind == BOUND_SPAN && since->ns < until->ns) ||
                                          (since->kind == BOUND_TIME && since->ns > until->ns));
}

enum exit_status decode_options_parse(int argc, char **argv, struct decode_options *options)
{
    for (int option; (option = next_option(argc, argv, "", long_options)) != -1;) {
        const enum exit_status status = apply(option, options);
        if (status != EXIT_WHOLE)
            return status;
    }
    struct filter *filter = &options->filter;
    if (!read_bound(options->since, OPTION_SINCE, options->utc, &filter->since) ||
        !read_bound(options->until, OPTION_UNTIL, options->utc, &filter->until))
        return EXIT_USAGE;
    if (is_backwards(&filter->since, &filter->until))
        return usage_error("decode", "--since %s is later than --until %s", options->since, options->until);
    if (filter->last_is_per_thread && !filter->has_last)
        return usage_error("decode", "--per-thread needs --last N");
    if (optind == argc)
        return usage_error("decode", "name a dump, a ring file, a core file or a folder");
    options->paths = argv + optind;
    options->path_count = (size_t)(argc - optind);
    return EXIT_WHOLE;
}

void decode_options_release(struct decode_options *options)
{
    filter_release(&options->filter);
    name_set_release(&options->fields);
    free(options->schemas.items);
    free(options->symbol_dirs.items);
}
