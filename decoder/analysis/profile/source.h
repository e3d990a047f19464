/* An input of either kind, as a stream of samples that can be read again and again. */
#ifndef UTRACE_ANALYSIS_PROFILE_SOURCE_H
#define UTRACE_ANALYSIS_PROFILE_SOURCE_H

#include "decoder/analysis/profile/profile.h"
#include "decoder/reader/input/input.h"
#include "decoder/reader/perf/recording.h"

struct source_event {
    const char *name;
    uint32_t type; /* These two are perf's; a dump has neither. */
    uint64_t config;
    const char *unit; /* Of the weights, such as "ns"; or null. */
    uint64_t samples; /* In the last reading, before any filter. */
};

/* A line of the report's head. */
struct source_fact {
    const char *name;
    const char *value;
};

struct sample_sink {
    void *context;
    void (*take_sample)(void *context, const struct sample *sample);
    void (*take_thread)(void *context, uint32_t pid, uint32_t tid, const char *name); /* May be null. */
};

struct source {
    const struct input *input;
    ARRAY_OF(struct source_event) events;
    ARRAY_OF(struct source_fact) facts;
    bool is_time; /* Weights are nanoseconds. */
    uint64_t lost_samples;

    /* False after an error. Damage is reported in the first reading only. */
    bool (*read)(struct source *source, const struct sample_sink *sink);
    void (*close)(struct source *source);
};

/* Null after an error, as for options that do not suit the input. */
struct source *perf_source_open(const struct input *input, struct profile *profile, struct diag *diag);
struct source *trace_source_open(const struct input *input, struct profile *profile, struct diag *diag);

/* "" if the source has no such fact. */
static inline const char *source_fact(const struct source *source, const char *name)
{
    for (size_t i = 0; i < source->facts.count; i++) {
        if (strcmp(source->facts.items[i].name, name) == 0)
            return source->facts.items[i].value;
    }
    return "";
}

#endif
