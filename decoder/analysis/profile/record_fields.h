/* The fields of a trace's records that a report sorts by or sums: struct fields, and track events' arguments.
 */
#ifndef UTRACE_ANALYSIS_PROFILE_RECORD_FIELDS_H
#define UTRACE_ANALYSIS_PROFILE_RECORD_FIELDS_H

#include "decoder/analysis/profile/profile.h"
#include "decoder/reader/query/selection.h"

#define NO_VALUE "-"

struct record_fields;

/* `weight` is a field's path, or null. Null after an error, or with a complaint about a field that nothing
 * has. */
struct record_fields *record_fields_create(const struct trace *trace, const struct layout_list *layouts,
                                           const char *weight, struct profile *profile,
                                           struct report_options *options);
void record_fields_free(struct record_fields *fields);

/* In both, `event` is the record parsed if it is a track event, else null. */

/* Sets a text at each field's place among the sort keys. */
void record_fields_values(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, uint32_t values[KEYS_MAX]);

/* False if the record has no weight that can be summed. */
bool record_fields_weight(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, amount *weight);

/* After a reading: tells of fields that no record had, and of weights that were left out. */
void record_fields_warn(const struct record_fields *fields, const char *input_name);

#endif
