/*
 * Makes samples of a trace's records, in one pass. A record's frame is its call site, and its callers are the
 * slices open on its thread. When time is weighed, each slice is a sample instead.
 */
#ifndef UTRACE_ANALYSIS_PROFILE_RECORD_SAMPLES_H
#define UTRACE_ANALYSIS_PROFILE_RECORD_SAMPLES_H

#include "decoder/analysis/profile/record_fields.h"
#include "decoder/analysis/profile/source.h"
#include "decoder/reader/symbols/call_sites.h"

struct trace_source {
    struct source source;
    struct profile *profile;
    struct track_event_parser *events;
    struct selection *selection; /* Only asked, since any record may open or close a slice. */
    struct call_sites *call_sites;
    struct record_fields *fields;
    bool weighs_field;
    bool has_been_read;
    char process_count[DECIMAL_MAX + 1];
};

/* False after an error. */
bool record_samples_read(struct trace_source *source, const struct sample_sink *sink);

#endif
