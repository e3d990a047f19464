/* The entries that `utrace pack` writes. docs/formats.md is their specification. */
#ifndef UTRACE_SCHEMA_CALL_SITE_FORMAT_H
#define UTRACE_SCHEMA_CALL_SITE_FORMAT_H

#include <stdint.h>

/* Keys of the identity, with the value "yes". */
#define UT_PAIR_REDACTED "redacted"
#define UT_PAIR_FILTERED "filtered" /* Any of the process's records may have been left out. */

enum {
    UT_CALL_SITE_TEXT_MAX = 4096,                            /* Of each string, without its NUL. */
    UT_CALL_SITE_MAX = 24 + 2 * (UT_CALL_SITE_TEXT_MAX + 1), /* Without its inlined callers. */
};

/*
 * The body of UT_ENTRY_CALL_SITE. Followed by the function, NUL, the source file, NUL, and then for each
 * function that it was inlined into: a 32-bit line, the function, NUL, the file, NUL.
 */
struct ut_call_site {
    uint64_t caller;       /* As in the records. */
    uint64_t seen_counter; /* Of the module that held it. */
    uint32_t line;         /* 0 if unknown. */
    uint32_t inlined_count;
};
_Static_assert(sizeof(struct ut_call_site) == 24, "fixed by the format");

enum ut_frame_flag {
    UT_FRAME_INLINED = 1 << 0, /* Into the next frame, which has the same address. */
    UT_FRAME_INTERRUPTED =
        1 << 1, /* Its address is that of an instruction yet to run, and no return address. */
};

/* Why a stack has no more frames. */
enum ut_unwind_end {
    UT_UNWIND_OUTERMOST = 0, /* It is whole. */
    UT_UNWIND_END_OF_COPY = 1,
    UT_UNWIND_NO_STACK = 2,
    UT_UNWIND_NO_BINARY = 3,
    UT_UNWIND_NO_RULES = 4,
    UT_UNWIND_NO_MODULE = 5,
    UT_UNWIND_BAD_RETURN = 6,
    UT_UNWIND_BAD_FRAME = 7,
    UT_UNWIND_TOO_DEEP = 8,
    UT_UNWIND_UNKNOWN_MACHINE = 9,
};

/*
 * The body of UT_ENTRY_FRAMES. Followed, for each frame from the innermost and with no padding, by a 64-bit
 * address, 32 bits of enum ut_frame_flag, a 32-bit line, the function, NUL, the file, NUL.
 */
struct ut_frames {
    uint64_t dump_id; /* These five are as in the struct ut_stack that was unwound. */
    uint64_t counter;
    uint32_t tid;
    uint32_t flags;
    uint64_t pc;
    uint64_t sp;
    uint64_t end_address; /* For UT_UNWIND_BAD_RETURN. */
    uint32_t count;
    uint32_t end; /* enum ut_unwind_end */
};
_Static_assert(sizeof(struct ut_frames) == 56, "fixed by the format");

#endif
