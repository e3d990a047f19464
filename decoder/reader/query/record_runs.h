/* Runs of records, each in the order of time, kept in a temporary file. */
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

/* Once all runs have ended: moves one to its next record, which the second gives. False at its end. */
bool record_runs_advance(struct record_runs *runs, uint32_t number);
const struct record *record_runs_record(const struct record_runs *runs, size_t number);

void record_runs_free(struct record_runs *runs);

#endif
