/* Where in the program a record was submitted: from what `utrace pack` stored, or else from the binaries. */
#ifndef UTRACE_READER_SYMBOLS_CALL_SITES_H
#define UTRACE_READER_SYMBOLS_CALL_SITES_H

#include "decoder/reader/query/merge.h"
#include "decoder/reader/symbols/source_lines.h"
#include "schema/call_site_format.h"

/* The strings are recorded text, and empty where unknown. A site that was given as text has no module or
 * offset. */
struct call_site {
    uint32_t number;      /* Counts from 0 as sites are found, for arrays of per-site state. */
    uint32_t line;        /* 0 if unknown. */
    uint64_t offset;      /* Of the return address in the module's file; the address if there is no module. */
    const char *module;   /* The path that the process loaded. */
    const char *function; /* Demangled. */
    const char *file;
    /* If `function` was inlined: where it was called, where that function was, and so on outwards. */
    const struct source_frame *inlined_into;
    uint32_t inlined_count;
    bool is_resolved; /* Its binary was read, here or by `utrace pack`. */
};

struct call_sites;

/* The folders must outlive it. A module that cannot be found gives one warning. Null after an error. */
struct call_sites *call_sites_create(char *const *symbol_dirs, size_t symbol_dir_count, struct diag *diag);
void call_sites_free(struct call_sites *sites);

/*
 * Cached, and valid as long as `sites`, which must not outlive the record's trace. Null after an error. Any
 * number of threads may call it at once; the sites' numbers then depend on who came first.
 */
const struct call_site *call_sites_find(struct call_sites *sites, const struct record *record);

/* Has the trace's fields of `show: symbol` named by `sites`, for as long as they are read. */
void call_sites_name_symbols(struct call_sites *sites, const struct trace *trace);

/* For stacks.h, which shares them. */
struct binaries *call_sites_binaries(struct call_sites *sites);
struct diag *call_sites_diag(const struct call_sites *sites);

/* For `utrace pack`: how many callers have been looked up so far, each of one process and one module. */
uint32_t call_sites_caller_count(const struct call_sites *sites);

/*
 * Writes the body of the UT_ENTRY_CALL_SITE entry for the caller of that index, and returns its size. 0 if
 * nothing is known of it beyond what its dumps hold already.
 */
uint32_t call_sites_encode(const struct call_sites *sites, uint32_t index, char body[UT_ENTRY_MAX]);

#endif
