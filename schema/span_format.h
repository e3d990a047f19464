/* What a process says of its spans. docs/formats.md is the specification. */
#ifndef UTRACE_SCHEMA_SPAN_FORMAT_H
#define UTRACE_SCHEMA_SPAN_FORMAT_H

#include <stdint.h>

enum {
    UT_SPAN_TEXTS = 6,
    UT_SPAN_TEXT_MAX = 255,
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

#endif
