/* Runs of records, each in the order of time, kept in a temporary file and read back as one stream. */
#ifndef UTRACE_READER_QUERY_RECORD_RUNS_H
#define UTRACE_READER_QUERY_RECORD_RUNS_H

#include "decoder/reader/dumps/record.h"

struct record_runs;

/* Null unless the temporary folder can easily spare room for so many records and bytes of payload. */
struct record_runs *record_runs_create(struct diag *diag, size_t run_count, uint64_t records, uint64_t bytes);

/* Adds a record to the run at hand; a null one ends that run. False, with nothing reported, if the file
 * fails. */
bool record_runs_add(struct record_runs *runs, const struct record *record);

/* As merge_prefetch. The first four count. */
void record_runs_prefetch(struct record_runs *runs, const void *by_lane, size_t item_size);

/* Call it once all runs have ended. */
void record_runs_start(struct record_runs *runs);

/* The next record, valid until the next call, or null. The earlier run wins a tie. */
const struct record *record_runs_next(struct record_runs *runs);

void record_runs_free(struct record_runs *runs);

#endif
