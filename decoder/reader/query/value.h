/* The one model of a value, for records of every origin. record_view.h reads values from records. */
#ifndef UTRACE_READER_QUERY_VALUE_H
#define UTRACE_READER_QUERY_VALUE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Recorded bytes, with no NUL after them. `bytes` is null where there is no such text. */
struct text {
    const char *bytes;
    uint32_t size;
};

enum value_type {
    VALUE_NONE, /* The record lacks it. */
    VALUE_BOOL,
    VALUE_UINT,
    VALUE_INT,
    VALUE_DOUBLE,
    VALUE_STRING,
    VALUE_POINTER, /* An unsigned number that people read in hex. */
    VALUE_LIST,
    VALUE_GROUP, /* Named members: a nested struct, or the arguments of a track event. */
};

struct value {
    enum value_type type;
    union {
        uint64_t as_uint; /* Also a pointer, and a bool as 0 or 1. */
        int64_t as_int;
        double as_double;
        struct text as_string;
        struct { /* Of a list or a group; private to value_next. */
            const void *source;
            uint32_t size;
            uint32_t next;
        } items;
    };
    const struct column *column; /* What describes it. Null for a track event's argument. */
    const struct record *record; /* Private: whose address a symbol is. */
};

/* A member of a group, or with no name, an element of a list. */
struct value_item {
    struct text name;
    struct value value;
};

static inline struct text text_from(const char *string)
{
    return (struct text){string, string ? (uint32_t)strlen(string) : 0};
}

static inline bool text_equals(struct text a, struct text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static inline struct value value_from_text(struct text text)
{
    return (struct value){.type = text.bytes ? VALUE_STRING : VALUE_NONE, .as_string = text};
}

static inline struct value value_from_bits(enum value_type type, uint64_t bits)
{
    return (struct value){.type = type, .as_uint = bits};
}

/* Of a bool or a number. On both architectures a long double holds each of them exactly. */
static inline long double value_number(const struct value *value)
{
    return value->type == VALUE_DOUBLE ? (long double)value->as_double
           : value->type == VALUE_INT  ? (long double)value->as_int
                                       : (long double)value->as_uint;
}

#endif
