/* Copies of records, which outlast the merge that gave them. `utrace explain` keeps them too. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_LAST_RECORDS_H
#define UTRACE_ANALYSIS_DIAGNOSE_LAST_RECORDS_H

#include "decoder/reader/dumps/record.h"

/* Replaces `*copy`, which may be null, with the record and its payload. Free it. False for want of memory. */
bool record_keep(struct record **copy, const struct record *record);

/* The last few of some records. Zero-initialise it. */
struct recent_records {
    ARRAY_OF(struct record *) list; /* Oldest first. */
    uint64_t total;
};

/* Keeps it if it is among the newest `limit`. They may come in any order. False for want of memory. */
bool recent_records_add(struct recent_records *recent, const struct record *record, size_t limit);
void recent_records_release(struct recent_records *recent);

#endif
