/* Symbols by address, wherever they come from: an ELF file, a recording, or the kernel's list. */
#ifndef UTRACE_READER_SYMBOLS_SYMBOL_TABLE_H
#define UTRACE_READER_SYMBOLS_SYMBOL_TABLE_H

#include <stdint.h>

#include "decoder/support/array.h"

enum symbol_binding {
    SYMBOL_GLOBAL,
    SYMBOL_LOCAL,
    SYMBOL_WEAK,
};

struct symbol {
    uint64_t start;
    uint64_t size;    /* 0: it reaches to the next symbol. */
    const char *name; /* Perhaps mangled. The table does not own it. */
    enum symbol_binding binding;
    bool is_label; /* Its size is a guess, so it yields to a function that covers it. */
};

/* Zero-initialise it, ARRAY_PUSH the symbols, and finish it. Free `items`. */
struct symbol_table {
    struct symbol *items;
    size_t count;
    size_t capacity;
};

/* Sorts by address and keeps one name for each, the one that Linux perf prefers. */
void symbol_table_finish(struct symbol_table *table);

/* The last symbol that starts at or below `address`, if it covers it; else null. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

#endif
