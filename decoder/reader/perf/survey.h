/* The first pass over a recording's records, which takes in all but the samples. */
#ifndef UTRACE_READER_PERF_SURVEY_H
#define UTRACE_READER_PERF_SURVEY_H

#include "decoder/reader/perf/recording.h"

/* It warns of what the recording holds that is not read. */
void perf_survey_records(struct perf_recording *recording);

#endif
