/* What Android's simpleperf adds to perf.data. False is after an error; damage sets the cursor's `overrun`.
 */
#ifndef UTRACE_READER_PERF_SIMPLEPERF_H
#define UTRACE_READER_PERF_SIMPLEPERF_H

#include "decoder/reader/perf/records.h"

/* Its two features of embedded symbols, and the one of named values. */
bool simpleperf_add_feature(struct perf_recording *recording, enum perf_feature feature,
                            struct cursor *content);

/* Any record whose type is above RECORD_SIMPLEPERF_FIRST. */
bool simpleperf_add_record(struct perf_recording *recording, uint32_t type, struct cursor *body);

#endif
