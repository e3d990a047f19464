/* The events that a recording sampled, and which of them a record belongs to. */
#ifndef UTRACE_READER_PERF_EVENTS_H
#define UTRACE_READER_PERF_EVENTS_H

#include "decoder/reader/perf/records.h"

/* `attr` is a perf_event_attr of any size. */
void perf_add_event(struct perf_recording *recording, struct cursor attr, struct cursor ids);
void perf_add_event_id(struct perf_recording *recording, uint64_t id, size_t event);
void perf_update_event(struct perf_recording *recording, struct cursor update);

/* Reads the feature that names the events. */
void perf_name_events(struct perf_recording *recording, struct cursor *descriptions);

/* Names those that the recording has not. */
void perf_finish_events(struct perf_recording *recording);

/* Null if no event has that id. */
struct perf_event *perf_event_with_id(const struct perf_recording *recording, uint64_t id);
const struct perf_event *perf_event_of_sample(const struct perf_recording *recording, struct cursor sample);

/* The time at the end of a record that is not a sample, or 0. */
uint64_t perf_record_time(const struct perf_recording *recording, const struct perf_record *record);

#endif
