/* The fields of a trace's records that a report sorts by or sums: struct fields, and track events' arguments.
 */
#ifndef UTRACE_ANALYSIS_PROFILE_RECORD_FIELDS_H
#define UTRACE_ANALYSIS_PROFILE_RECORD_FIELDS_H

#include "decoder/analysis/profile/profile.h"
#include "decoder/reader/timeline/timeline.h"

#define NO_VALUE "-"

enum {
    WEIGHT_FIELD = KEYS_MAX /* It follows the sort keys. */
};

/* Set the first three members, and zero the rest. */
struct record_fields {
    struct timeline *timeline;
    struct profile *profile;
    const char *weight; /* A field's path, or null. */

    const char *unit; /* The weight's, or null. */
    const char *paths[KEYS_MAX + 1];
    bool was_seen[KEYS_MAX + 1];
    bool has_any;
    struct table columns; /* By type, one for each path. */
    uint64_t weights_refused;
    char printed[2 * OUTPUT_RESERVE_MAX];
};

/* False after a usage error about a field that nothing has. */
bool record_fields_bind(struct record_fields *fields);

/* Whether any struct of the trace has the field; with `is_number`, as a single number. Sets `unit`, if given,
 * where all agree. */
bool record_fields_exist(struct timeline *timeline, const char *path, bool is_number, const char **unit);

/* In both, `event` is the record parsed, or null. */

/* Sets a text at each field's place among the sort keys, where that is still `no_value`. */
void record_fields_values(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, uint32_t no_value, uint32_t values[KEYS_MAX]);

/* False if the record has no weight that can be summed. */
bool record_fields_weight(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, amount *weight);

/* After a reading: tells of fields that no record had, and of weights that were left out. */
void record_fields_warn(const struct record_fields *fields, const char *input_name);

#endif
