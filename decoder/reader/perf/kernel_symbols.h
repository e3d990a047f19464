/* The kernel's own list of symbols, and what else the running kernel tells of itself. */
#ifndef UTRACE_READER_PERF_KERNEL_SYMBOLS_H
#define UTRACE_READER_PERF_KERNEL_SYMBOLS_H

#include "decoder/reader/symbols/elf_file.h"

/* Zero-initialise it. */
struct kernel_symbols {
    struct symbol_table table;
    uint64_t anchor_address; /* 0 if the anchor is not in the list, or addresses are hidden. */
    ARRAY_OF(char) text;
};

/* Reads a file in the form of /proc/kallsyms; a missing one is empty. False for want of memory. */
bool kernel_symbols_read(struct kernel_symbols *symbols, const char *path, const char *anchor_name);
void kernel_symbols_release(struct kernel_symbols *symbols);

/* "" if it cannot be learnt. */
void running_kernel_build_id(char build_id[BUILD_ID_TEXT_SIZE]);

/* This process's vDSO, to be closed; or null. */
struct elf_file *running_kernel_vdso(void);

#endif
