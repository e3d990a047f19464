/* Streams a recording's records in file order and in fixed memory, unpacking compressed ones. */
#ifndef UTRACE_READER_PERF_RECORDS_H
#define UTRACE_READER_PERF_RECORDS_H

#include "decoder/reader/perf/recording.h"

struct perf_record {
    uint32_t type; /* enum perf_record_type */
    uint16_t misc; /* enum perf_misc */
    struct cursor body;
    uint64_t number; /* Counts from 1. */
    const char *path;
    uint64_t offset; /* In that file; for a compressed record, that of its wrapper. */
};

struct perf_reader;

/* Every pass meets the same damage, so only one should report it. Null after an error. */
struct perf_reader *perf_reader_open(const struct perf_recording *recording, bool reports_damage);
void perf_reader_close(struct perf_reader *reader);

/* The next record, valid until the next call, or null at the end. */
const struct perf_record *perf_reader_next(struct perf_reader *reader);

#endif
