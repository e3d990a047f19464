/* Symbols that are listed as text: the kernel's kallsyms, and the perf-PID.map that a JIT compiler writes. */
#ifndef UTRACE_READER_SYMBOLS_SYMBOL_LIST_H
#define UTRACE_READER_SYMBOLS_SYMBOL_LIST_H

#include "decoder/reader/symbols/symbol_table.h"

/* Zero-initialise it, fill `text`, and parse it in one of the two ways. False is for want of memory. */
struct symbol_list {
    ARRAY_OF(char) text;
    struct symbol_table table;
    uint64_t anchor_address; /* 0 if the anchor is not in the list, or addresses are hidden. */
};

/* A file that is missing, or is no regular one, is empty. */
bool symbol_list_load(struct symbol_list *list, const char *path);

bool symbol_list_parse_kallsyms(struct symbol_list *list, const char *anchor_name);

/* Where code has taken the place of other code, the later line counts. */
bool symbol_list_parse_perf_map(struct symbol_list *list);

void symbol_list_release(struct symbol_list *list);

#endif
