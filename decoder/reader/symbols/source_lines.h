/* From an address to its source line and the calls that were inlined there, by DWARF. */
#ifndef UTRACE_READER_SYMBOLS_SOURCE_LINES_H
#define UTRACE_READER_SYMBOLS_SOURCE_LINES_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    INLINE_DEPTH_MAX = 128 /* Functions that are inlined more deeply count as their caller. */
};

/* The strings are empty, and the line 0, where unknown. */
struct source_frame {
    const char *function;
    const char *file;
    uint32_t line;
};

/* Innermost first. The last is the function that was really called, and the others were inlined into it. */
struct source_chain {
    size_t count;             /* At least 1. */
    size_t wrappers;          /* So many of the first only pass a call on, as those of utrace's headers do. */
    const char *missing_part; /* The .dwo file that would have told what is inlined here; else null. */
    struct source_frame frames[INLINE_DEPTH_MAX];
};

struct source_lines;

/* A null `dwarf` gives an index that finds nothing. Null for want of memory. */
struct source_lines *source_lines_read(Dwarf *dwarf);
void source_lines_free(struct source_lines *lines);

/* Functions may be mangled. The strings last as long as `lines`. False for want of memory. */
bool source_lines_find(struct source_lines *lines, uint64_t address, struct source_chain *chain);

#endif
