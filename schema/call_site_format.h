/* The body of a UT_ENTRY_CALL_SITE entry. docs/decode.md is its specification. */
#ifndef UTRACE_SCHEMA_CALL_SITE_FORMAT_H
#define UTRACE_SCHEMA_CALL_SITE_FORMAT_H

#include <stdint.h>

enum {
    UT_CALL_SITE_TEXT_MAX = 4096, /* Of each string, without its NUL. */
    UT_CALL_SITE_MAX = 24 + 2 * (UT_CALL_SITE_TEXT_MAX + 1),
};

/* Followed by the function, NUL, the source file, NUL. Readers ignore what comes after. */
struct ut_call_site {
    uint64_t caller;       /* As in the records. */
    uint64_t seen_counter; /* Of the module that held it. */
    uint32_t line;         /* 0 if unknown. */
    uint32_t reserved;
};
_Static_assert(sizeof(struct ut_call_site) == 24, "fixed by the format");

#endif
