/* Streams the records of some lanes, merged by time, in bounded memory. */
#ifndef UTRACE_READER_QUERY_MERGE_H
#define UTRACE_READER_QUERY_MERGE_H

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/dumps/record.h"

struct merge;

/*
 * `lanes` is any selection from the trace: all, one process's, or one. A trace can be read again and again,
 * by several threads at once, and each damaged block is reported once. Null after an error.
 */
struct merge *merge_open(const struct trace *trace, struct trace_lane *const *lanes, size_t count);

/* Names an array by lane number that the caller uses for each record, so that a large merge fetches it early.
 */
void merge_prefetch(struct merge *merge, const void *by_lane, size_t item_size);

/* The next record, valid until the next call, or null at the end. */
const struct record *merge_next(struct merge *merge);

/*
 * After the first, any threads may call the second during merge_next. It decompresses one block that the
 * merge will want, and is false if there is none.
 */
void merge_expect_help(struct merge *merge);
bool merge_help(struct merge *merge, char room[WHOLE_BLOCK_MAX]);

void merge_close(struct merge *merge);

#endif
