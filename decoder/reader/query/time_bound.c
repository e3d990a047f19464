#include "decoder/reader/query/time_bound.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "decoder/reader/dumps/clock_map.h"

#define SECOND INT64_C(1000000000)

/* Reads any `.digits` as a part of `unit` nanoseconds. A double would not keep nanoseconds of Unix time. */
static const char *read_fraction(const char *text, int64_t unit, int64_t *ns)
{
    __int128 numerator = 0, denominator = 1;
    for (const bool has_point = *text == '.'; has_point && isdigit((unsigned char)*++text);) {
        if (denominator < SECOND * SECOND) {
            numerator = numerator * 10 + (*text - '0');
            denominator *= 10;
        }
    }
    *ns = (int64_t)(numerator * unit / denominator);
    return text;
}

/* Reads a number of `unit` nanoseconds. Returns what follows it, or null if there is no number. */
static const char *read_amount(const char *text, int64_t unit, int64_t *ns)
{
    if (!isdigit((unsigned char)text[*text == '.']))
        return NULL;
    char *point;
    const uint64_t whole = strtoull(text, &point, 10);
    const char *end = read_fraction(point, unit, ns);
    *ns = clock_clamp((__int128)whole * unit + *ns);
    return end;
}

static bool parse_span(const char *text, struct time_bound *bound)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},
                 {"us", 1000},
                 {"µs", 1000},
                 {"ms", 1000000},
                 {"s", SECOND},
                 {"sec", SECOND},
                 {"m", 60 * SECOND},
                 {"min", 60 * SECOND},
                 {"h", 3600 * SECOND},
                 {"d", 86400 * SECOND}};
    text += *text == '-';
    *bound = (struct time_bound){.kind = BOUND_SPAN};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const char *unit = read_amount(text, units[i].ns, &bound->ns);
        if (unit && strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            return true;
    }
    return false;
}

/* @SECONDS, or nanoseconds as JSON has them. A short bare number could be anything, and is refused. */
static bool parse_unix_time(const char *text, struct time_bound *bound)
{
    const bool is_seconds = *text == '@';
    *bound = (struct time_bound){.kind = BOUND_TIME};
    const char *end = read_amount(text + is_seconds, is_seconds ? SECOND : 1, &bound->ns);
    return end && *end == '\0' && (is_seconds || strspn(text, "0123456789") >= 18);
}

static const char *read_time_of_day(const char *text, struct tm *parts, int64_t *fraction)
{
    text = strptime(text, "%H:%M", parts);
    if (text && *text == ':' && (text = strptime(text, ":%S", parts)))
        text = read_fraction(text, SECOND, fraction);
    return text;
}

static int64_t unix_ns(struct tm parts, bool is_utc, int64_t extra_ns)
{
    parts.tm_isdst = -1;
    return clock_clamp((__int128)(is_utc ? timegm(&parts) : mktime(&parts)) * SECOND + extra_ns);
}

static bool parse_date(const char *text, bool is_utc, struct time_bound *bound)
{
    struct tm parts = {0};
    int64_t fraction = 0;
    text = strptime(text, "%Y-%m-%d", &parts);
    struct tm day = parts;
    if (!text || (timegm(&day), day.tm_mday != parts.tm_mday))
        return false;
    if (*text && strchr("Tt ", *text) && !(text = read_time_of_day(text + 1, &parts, &fraction)))
        return false;
    text += strspn(text, " ");
    if (*text != '\0') {
        const bool names_utc = strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0;
        if (!names_utc && (!(text = strptime(text, "%z", &parts)) || *text != '\0'))
            return false;
        is_utc = true;
    }
    *bound = (struct time_bound){.kind = BOUND_TIME,
                                 .ns = unix_ns(parts, is_utc, fraction - parts.tm_gmtoff * SECOND)};
    return true;
}

bool time_bound_parse(const char *text, bool is_utc, struct time_bound *bound)
{
    text += strspn(text, " ");
    *bound = (struct time_bound){.kind = BOUND_COMPLETE};
    if (strcasecmp(text, "complete") == 0 || parse_span(text, bound) || parse_unix_time(text, bound) ||
        parse_date(text, is_utc, bound))
        return true;
    struct tm parts = {0};
    int64_t fraction = 0;
    const char *end = read_time_of_day(text, &parts, &fraction);
    const int64_t seconds = parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec;
    *bound = (struct time_bound){BOUND_TIME_OF_DAY, seconds * SECOND + fraction, is_utc};
    return end && *end == '\0';
}

static int64_t nearest_time_of_day(const struct time_bound *bound, int64_t fault_ns)
{
    const time_t fault = fault_ns / SECOND;
    const int seconds = (int)(bound->ns / SECOND);
    struct tm parts = {0};
    (bound->is_utc ? gmtime_r : localtime_r)(&fault, &parts);
    parts.tm_hour = seconds / 3600;
    parts.tm_min = seconds / 60 % 60;
    parts.tm_sec = seconds % 60;
    parts.tm_mday--;
    int64_t nearest = 0;
    for (int day = 0; day < 3; day++, parts.tm_mday++) {
        const int64_t candidate = unix_ns(parts, bound->is_utc, bound->ns % SECOND);
        if (llabs(candidate - fault_ns) < llabs(nearest - fault_ns))
            nearest = candidate;
    }
    return nearest;
}

int64_t time_bound_resolve(const struct time_bound *bound, int64_t fault_ns, int64_t otherwise)
{
    if (bound->kind == BOUND_TIME_OF_DAY)
        return nearest_time_of_day(bound, fault_ns);
    if (bound->kind == BOUND_SPAN)
        return fault_ns - bound->ns;
    return bound->kind == BOUND_TIME ? bound->ns : otherwise;
}
