/* What a process says of its spans and of its devices' clocks. docs/formats.md is the specification. */
#ifndef UTRACE_SCHEMA_SPAN_FORMAT_H
#define UTRACE_SCHEMA_SPAN_FORMAT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "schema/checksum.h"

enum {
    UT_SPAN_TEXTS = 6,
    UT_SPAN_TEXT_MAX = 255,
    UT_SPAN_SIZE_MAX = UT_SPAN_TEXTS * (UT_SPAN_TEXT_MAX + 1),
};

/* A UT_ENTRY_SPAN is these six texts in order, each ended by a NUL. Of one name the highest id counts. */
struct ut_span_declaration {
    const char *name;
    const char *begin; /* Names of structs. */
    const char *end;
    const char *key;     /* A field of both. */
    const char *address; /* Fields of the begin; "" if the span has no range. */
    const char *size;
};

/* The body's size, or 0 if a text is too long. */
static inline uint32_t ut_span_encode(const struct ut_span_declaration *span, char body[UT_SPAN_SIZE_MAX])
{
    const char *const texts[] = {span->name, span->begin, span->end, span->key, span->address, span->size};
    size_t size = 0;
    for (size_t i = 0; i < UT_SPAN_TEXTS; i++) {
        const size_t length = strlen(texts[i]);
        if (length > UT_SPAN_TEXT_MAX)
            return 0;
        memcpy(body + size, texts[i], length + 1);
        size += length + 1;
    }
    return (uint32_t)size;
}

/* The texts point into the body. False if it is malformed. */
static inline bool ut_span_decode(const char *body, size_t size, struct ut_span_declaration *span)
{
    const char **const texts[] = {&span->name, &span->begin,   &span->end,
                                  &span->key,  &span->address, &span->size};
    for (size_t i = 0, at = 0; i < UT_SPAN_TEXTS; i++) {
        const size_t length = strnlen(body + at, size - at);
        if (at + length == size || length > UT_SPAN_TEXT_MAX)
            return false;
        *texts[i] = body + at;
        at += length + 1;
    }
    return strcmp(span->begin, span->end) != 0;
}

enum {
    UT_CLOCK_NAME_SIZE = 64,
    UT_FIRST_CLOCK_PAIRS = 2,
    UT_CLOCK_LEVELS = 10, /* Each keeps every fourth pair of the one below. */
    UT_CLOCK_PAIRS_PER_LEVEL = 32,
    UT_CLOCK_PAIRS = UT_FIRST_CLOCK_PAIRS + UT_CLOCK_LEVELS * UT_CLOCK_PAIRS_PER_LEVEL,
};

/* A device's clock read `ticks` when the process's CLOCK_BOOTTIME read `boot_ns`. */
struct ut_clock_pair {
    int64_t boot_ns;
    uint64_t ticks;
    uint64_t check; /* Wrong in a pair that is unused, or was copied while it changed. */
};

static inline uint64_t ut_clock_pair_check(const struct ut_clock_pair *pair)
{
    return ut_hash(pair, sizeof pair->boot_ns + sizeof pair->ticks) | 1;
}

/* A UT_ENTRY_DEVICE_CLOCK: the one entry that changes in place. All entries of one name count. */
struct ut_device_clock {
    char name[UT_CLOCK_NAME_SIZE];
    struct ut_clock_pair pairs[UT_CLOCK_PAIRS];
};

#endif
