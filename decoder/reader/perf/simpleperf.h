/* What Android's simpleperf adds to perf.data. Damage sets the cursor's `overrun`. */
#ifndef UTRACE_READER_PERF_SIMPLEPERF_H
#define UTRACE_READER_PERF_SIMPLEPERF_H

#include "decoder/reader/perf/records.h"

/* Its two features of embedded symbols, and the one of named values. */
void simpleperf_add_plain_files(struct perf_recording *recording, struct cursor *content);
void simpleperf_add_protobuf_files(struct perf_recording *recording, struct cursor *content);
void simpleperf_add_values(struct perf_recording *recording, struct cursor *content);

/* Any record whose type is above RECORD_SIMPLEPERF_FIRST. */
void simpleperf_add_record(struct perf_recording *recording, uint32_t type, struct cursor *body);

#endif
