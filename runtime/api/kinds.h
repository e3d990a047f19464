/*
 * Kinds of record that are described at run time. A kind's key is a hash of its description, so a record can
 * be written before the catalog has taken the description, and nobody waits. All of this is
 * async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_API_KINDS_H
#define UTRACE_RUNTIME_API_KINDS_H

#include "runtime/ring/catalog.h"
#include "utrace.h"

enum {
    UT_KIND_FIELDS_MAX = 255,
    UT_KIND_WORDS_MAX = 15,
};

/* Where a string's length goes. Of a printf argument, at most the greater of the two limits is read. */
struct ut_kind_string {
    uint16_t offset;
    int16_t limit_offset; /* Of the int that gives its precision, or -1. */
    uint32_t limit;
    uint32_t field;
};

struct UtraceKind {
    uint64_t key;
    uint32_t size; /* Without the strings' bytes. At least 1, as no record is empty. */
    uint16_t string_count;
    uint16_t field_count;
    bool has_only_words; /* A format of a few integers, pointers, and strings with no precision. */
    uint8_t word_offsets[UT_KIND_WORDS_MAX]; /* Of their fields; past the last, `size`. */
    const struct ut_kind_string *strings;
    const uint8_t *argument_types; /* Of a format: an enum ut_argument_type for each field. */
    struct UtraceKind *next;
    struct ut_posted_entry entry;
};

struct ut_kind_place {
    const char *file;
    const char *function;
    uint32_t line;
};

/* Null after ut_fail. */
const UtraceKind *ut_kind_of_fields(const char *name, const UtraceField *fields, uint32_t count,
                                    struct ut_kind_place place);
const UtraceKind *ut_kind_of_format(const char *format, struct ut_kind_place place);

#endif
