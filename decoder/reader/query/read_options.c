#include "decoder/reader/query/read_options.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/where.h"

const char read_options_help[] =
    "\n"
    "Input. A PATH is a dump, a ring file, a core file, a folder of them, or - for\n"
    "stdin. A file may be gzipped.\n"
    "  -i, --input PATH   the same as PATH alone; may be repeated\n"
    "  --schema FILE      take layouts, names of values and roles from a YAML file\n"
    "  --symbol-dir DIRS  look here first for binaries and debug files\n"
    "  --threads N        use N threads; by default, one for each core\n"
    "\n"
    "Which records:\n"
    "  --object NAMES     of these objects; names or globs, separated by commas\n"
    "  --struct NAMES     of these structs, or types of track event\n"
    "  --pid IDS          of these processes; numbers and ranges, such as 0-3,7\n"
    "  --tid IDS          of these threads; numbers, ranges, thread names or globs\n"
    "  --rank IDS         of these ranks\n"
    "  --since WHEN       from this time on: '2026-03-01 14:05:09.5', 14:05:09, or a\n"
    "                     span before the process's fault, such as 250ms, 2s or 5m;\n"
    "                     or 'complete', from when no lane has lost a record\n"
    "  --until WHEN       up to this time\n"
    "  --utc              times are in UTC, not in local time\n"
    "  --where TEST       such as 'op == launch and (status & fault or id >= 0x40)';\n"
    "                     == != < <= > >=, & for bits, ~ for globs, and, or, not\n";

bool option_names(void *member, const struct option_use *use)
{
    if (use->value[strspn(use->value, ", ")] == '\0')
        return option_refuse(use, "names, separated by commas");
    return name_set_add(member, use->value) || diag_no_memory(use->diag);
}

bool option_ids(void *member, const struct option_use *use)
{
    return id_set_add(member, use->value) || option_refuse(use, "numbers and ranges, such as 0-3,7");
}

static bool take_threads(void *member, const struct option_use *use)
{
    struct filter *filter = member;
    name_set words = {0};
    bool taken = option_names(&words, use);
    for (size_t i = 0; taken && i < words.count; i++) {
        const char *word = words.items[i];
        if (word[strspn(word, "0123456789- ")] == '\0')
            taken = option_ids(&filter->tids, &(struct option_use){use->name, word, NULL, use->diag});
        else
            taken = name_set_add_one(&filter->thread_names, word) || diag_no_memory(use->diag);
    }
    name_set_release(&words);
    return taken;
}

/* A mistake is told before any input is read. */
static bool take_condition(void *member, const struct option_use *use)
{
    struct where *where = where_parse(use->value, use->diag);
    if (!where)
        return diag_blame_usage(use->diag);
    where_free(where);
    return option_words(member, use);
}

static bool take_thread_count(void *member, const struct option_use *use)
{
    const uint64_t *count = member;
    return option_count(member, use) &&
           ((*count >= 1 && *count <= THREADS_MAX) || option_refuse(use, use->detail));
}

#define AT(member) offsetof(struct read_options, member)
const struct option_row read_option_rows[] = {
    {"-i --input", option_words, AT(paths), NULL},
    {"--schema", option_words, AT(schemas), NULL},
    {"--symbol-dir", option_words, AT(symbol_dirs), NULL},
    {"--threads", take_thread_count, AT(threads), "a number from 1 to 1024"},
    {"--object", option_names, AT(filter.objects), NULL},
    {"--struct", option_names, AT(filter.structs), NULL},
    {"--pid", option_ids, AT(filter.pids), NULL},
    {"--tid", take_threads, AT(filter), NULL},
    {"--rank", option_ids, AT(filter.ranks), NULL},
    {"--since", option_text, AT(since), NULL},
    {"--until", option_text, AT(until), NULL},
    {"--utc", option_switch, AT(utc), NULL},
    {"--where", take_condition, AT(filter.conditions), NULL},
    {0},
};

static bool take_last(void *member, const struct option_use *use)
{
    struct filter *filter = member;
    filter->has_last = true;
    return option_count(&filter->last, use);
}

const struct option_row last_option_rows[] = {
    {"--last", take_last, 0, "a count of records"},
    {"--per-thread", option_switch, offsetof(struct filter, last_is_per_thread), NULL},
    {0},
};

static bool read_bound(const struct option_use *use, bool utc, struct time_bound *bound)
{
    return !use->value || time_bound_parse(use->value, utc, bound) ||
           option_refuse(use, "a span such as 250ms, or a time such as '2026-03-01 14:05:09.5' or 14:05:09");
}

bool read_options_finish(struct read_options *options, struct diag *diag)
{
    if (options->filter.last_is_per_thread && !options->filter.has_last)
        return diag_usage(diag, "--per-thread needs --last N");
    cpu_set_t cores;
    if (options->threads == 0)
        options->threads =
            sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : THREADS_MAX;
    struct time_bound *since = &options->filter.since, *until = &options->filter.until;
    if (!read_bound(&(struct option_use){"--since", options->since, NULL, diag}, options->utc, since) ||
        !read_bound(&(struct option_use){"--until", options->until, NULL, diag}, options->utc, until))
        return false;
    if (until->kind == BOUND_COMPLETE)
        return diag_usage(diag, "'complete' is for --since, since it is old records that are overwritten");
    if (since->kind == until->kind && ((since->kind == BOUND_SPAN && since->ns < until->ns) ||
                                       (since->kind == BOUND_TIME && since->ns > until->ns)))
        return diag_usage(diag, "--since %s is later than --until %s", options->since, options->until);
    return true;
}

bool read_options_parse(struct read_options *options, struct option_table own, char *const *words,
                        size_t count, struct diag *diag)
{
    const struct option_table tables[] = {{read_option_rows, options}, own, {0}};
    return options_parse(tables, words, count, &options->paths, diag) && read_options_finish(options, diag);
}

void read_options_release(struct read_options *options)
{
    free(options->paths.items);
    free(options->schemas.items);
    free(options->symbol_dirs.items);
    filter_release(&options->filter);
}
