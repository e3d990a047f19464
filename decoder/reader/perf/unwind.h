/* Walks the registers and raw stack of a sample by the call frame information that libdw reads. */
#ifndef UTRACE_READER_PERF_UNWIND_H
#define UTRACE_READER_PERF_UNWIND_H

#include "decoder/reader/perf/symbols.h"

struct perf_unwinder;

/* Null after an error. */
struct perf_unwinder *perf_unwinder_create(const struct perf_recording *recording,
                                           struct perf_symbols *symbols);
void perf_unwinder_free(struct perf_unwinder *unwinder);

/*
 * Writes the user-mode addresses, innermost first, and returns their number. Callers' addresses lie inside
 * the call instruction. It stops where the copied stack or the files' information ends.
 */
size_t perf_unwind(struct perf_unwinder *unwinder, const struct perf_view *view,
                   const struct perf_sample *sample, uint64_t *addresses, size_t capacity);

#endif
