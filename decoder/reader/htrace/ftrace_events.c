#include "decoder/reader/htrace/ftrace_events.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/support/array.h"

static const struct ftrace_kind kinds[] = {
#define KIND(number, name, fields) {number, FTRACE_EVENTS_BASE, #name, fields, NULL},
#define STYLED(number, name, fields, template) {number, FTRACE_EVENTS_BASE, #name, fields, template},
#define VARIANT(number, name, set, fields) {number, FTRACE_EVENTS_##set, #name, fields, NULL},
#include "decoder/reader/htrace/ftrace_events.def"
};

static const char *const type_prefixes[] = {
    [FTRACE_INT32] = "i32:",  [FTRACE_INT64] = "i64:",  [FTRACE_UINT32] = "u32:",
    [FTRACE_UINT64] = "u64:", [FTRACE_STRING] = "str:", [FTRACE_UINT64_LIST] = "u64s:",
};

static const char *const set_names[] = {
    [FTRACE_EVENTS_BASE] = "base",
    [FTRACE_EVENTS_LATER] = "later",
    [FTRACE_EVENTS_LINUX_6_6] = "linux6.6",
};

const struct ftrace_kind *ftrace_kind_find(uint32_t number, enum ftrace_event_set set)
{
    /* The last row that sorts no later than (number, set). */
    const size_t end =
        BISECT(COUNT_OF(kinds), at,
               kinds[at].number < number || (kinds[at].number == number && kinds[at].first_set <= set));
    return end > 0 && kinds[end - 1].number == number ? &kinds[end - 1] : NULL;
}

size_t ftrace_kind_fields(const struct ftrace_kind *kind, struct ftrace_field fields[FTRACE_FIELDS_MAX])
{
    size_t count = 0;
    enum ftrace_type type = FTRACE_INT32;
    for (const char *word = kind->fields; *word && count < FTRACE_FIELDS_MAX; word += strspn(word, " ")) {
        for (enum ftrace_type other = FTRACE_INT32; other <= FTRACE_UINT64_LIST; other++) {
            if (strncmp(word, type_prefixes[other], strlen(type_prefixes[other])) == 0) {
                type = other;
                word += strlen(type_prefixes[other]);
            }
        }
        fields[count] = (struct ftrace_field){word, strcspn(word, " "), type};
        word += fields[count++].name_size;
    }
    return count;
}

const char *ftrace_event_set_name(enum ftrace_event_set set)
{
    return set_names[set];
}

enum ftrace_event_set ftrace_event_set_of_release(const char *release)
{
    if (*release == '\0')
        return FTRACE_EVENTS_BASE;
    char *rest;
    const unsigned long major = strtoul(release + strcspn(release, "0123456789"), &rest, 10);
    const unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    return major > 6 || (major == 6 && minor >= 6) ? FTRACE_EVENTS_LINUX_6_6 : FTRACE_EVENTS_LATER;
}
