/* printf formats, read alike by the runtime, which packs their arguments, and the decoder, which prints them.
 */
#ifndef UTRACE_SCHEMA_PRINTF_FORMAT_H
#define UTRACE_SCHEMA_PRINTF_FORMAT_H

#include "schema/layout.h"

enum {
    UT_PRINTF_ARGUMENTS_MAX = 64,
    UT_PRINTF_CONVERSIONS_MAX = 128,
    UT_PRINTF_NONE = -1,
    UT_UTF8_MAX = 4,
};

/* Argument n is field n of the layout. If the format has a %m, errno is the last field. */
enum ut_argument_type {
    UT_ARGUMENT_NONE,        /* %% */
    UT_ARGUMENT_INT,         /* int32 */
    UT_ARGUMENT_LONG,        /* int64 */
    UT_ARGUMENT_POINTER,     /* uint64; for %p and %n */
    UT_ARGUMENT_DOUBLE,      /* float64 */
    UT_ARGUMENT_LONG_DOUBLE, /* float64[2], to be added up */
    UT_ARGUMENT_STRING,
    UT_ARGUMENT_WIDE_STRING, /* A string, in UTF-8. */
    UT_ARGUMENT_ERRNO,       /* int32 */
};

enum ut_type ut_argument_field_type(enum ut_argument_type type);

/* Wide characters become UTF-8, whatever the locale. Returns how many bytes. */
uint32_t ut_utf8_encode(uint32_t code, char bytes[UT_UTF8_MAX]);

struct ut_conversion {
    const char *start; /* Its percent sign. */
    char flags[8];     /* Each at most once, and a NUL. */
    char letter;       /* 'C' and 'S' for %lc and %ls. */
    uint8_t shorts;    /* 1 for h, 2 for hh. */
    enum ut_argument_type type;
    /* Each of the rest may be UT_PRINTF_NONE. Arguments count from 0, and are below UT_PRINTF_ARGUMENTS_MAX.
     */
    int32_t width;
    int32_t precision;
    int32_t argument;
    int32_t width_argument;
    int32_t precision_argument;
};

/* Start with {.rest = format}. */
struct ut_printf_walk {
    const char *rest; /* What follows the last conversion. */
    int32_t next_argument;
    uint32_t conversions;
};

/*
 * False at the end, at a conversion that glibc does not know, and past the limits. What is left is then plain
 * text, because the types of later arguments would be a guess. Async-signal-safe.
 */
bool ut_printf_next(struct ut_printf_walk *walk, struct ut_conversion *conversion);

#endif
