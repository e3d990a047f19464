/* The optional sections of a recording. Damage is reported and passed over. */
#ifndef UTRACE_READER_PERF_FEATURES_H
#define UTRACE_READER_PERF_FEATURES_H

#include "decoder/reader/perf/recording.h"

/* "unknown" for one that has no name here. */
const char *perf_feature_name(unsigned feature);

/* Whether perf_add_feature looks at the content. */
bool perf_feature_is_used(unsigned feature);

/* `offset` is its place in the file, for messages. */
void perf_add_feature(struct perf_recording *recording, unsigned feature, struct cursor content,
                      uint64_t offset);

/* `body` is that of a build id record, as the feature and pipes hold it. */
void perf_add_build_id(struct perf_recording *recording, uint16_t misc, struct cursor body);

#endif
