/* Streams the records of some lanes, merged by time, in bounded memory. */
#ifndef UTRACE_READER_QUERY_MERGE_H
#define UTRACE_READER_QUERY_MERGE_H

#include "decoder/reader/dumps/record.h"

struct merge;

/*
 * `lanes` is any selection from the trace: all, one process's, or one. A trace can be read again and again,
 * by several threads at once, and each damaged block is reported once. Null after an error.
 */
struct merge *merge_open(const struct trace *trace, struct trace_lane *const *lanes, size_t count);

/* The next record, valid until the next call, or null at the end. */
const struct record *merge_next(struct merge *merge);

void merge_close(struct merge *merge);

#endif
