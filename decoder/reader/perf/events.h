/* The events that a recording sampled, and which of them a record belongs to. False is after an error. */
#ifndef UTRACE_READER_PERF_EVENTS_H
#define UTRACE_READER_PERF_EVENTS_H

#include "decoder/reader/perf/records.h"

/* `attr` is a perf_event_attr of any size. */
bool perf_add_event(struct perf_recording *recording, struct cursor attr, struct cursor ids);
bool perf_add_piped_event(struct perf_recording *recording, const struct perf_record *record);
bool perf_update_event(struct perf_recording *recording, struct cursor update);

/* Reads the feature that names the events. */
bool perf_name_events(struct perf_recording *recording, struct cursor *descriptions);

/* Names those that the recording has not. */
bool perf_finish_events(struct perf_recording *recording);

/* Null if no event has that id. */
struct perf_event *perf_event_with_id(const struct perf_recording *recording, uint64_t id);
const struct perf_event *perf_event_of_sample(const struct perf_recording *recording, struct cursor sample);

/* The time at the end of a record that is not a sample, or 0. */
uint64_t perf_record_time(const struct perf_recording *recording, const struct perf_record *record);

#endif
