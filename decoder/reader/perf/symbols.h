/* From an address in a recording to its module and symbol. Each module's symbols are sought at its first hit.
 */
#ifndef UTRACE_READER_PERF_SYMBOLS_H
#define UTRACE_READER_PERF_SYMBOLS_H

#include "decoder/reader/perf/tasks.h"
#include "decoder/reader/symbols/elf_finder.h"

/* Whose maps an address is sought in. */
enum perf_side {
    SIDE_USER = 1 << 0,
    SIDE_KERNEL = 1 << 1,
    SIDE_EITHER = SIDE_USER | SIDE_KERNEL,
    SIDE_OTHER = 0, /* A guest or the hypervisor. */
};

struct perf_place {
    const struct perf_module *module; /* Null if nothing was mapped there; the rest is then 0. */
    uint64_t file_address;
    struct elf_file *elf;    /* Or null. */
    const char *function;    /* Perhaps mangled; null if no symbol covers it. */
    uint64_t function_start; /* A file address. */
};

struct perf_symbols;

/* Null after an error. */
struct perf_symbols *perf_symbols_create(const struct perf_recording *recording,
                                         const word_list *symbol_dirs);
void perf_symbols_free(struct perf_symbols *symbols);

struct perf_place perf_symbols_locate(struct perf_symbols *symbols, const struct perf_view *view,
                                      enum perf_side side, uint64_t address);

#endif
