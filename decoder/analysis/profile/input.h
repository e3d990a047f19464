/* Opens what -i names, and tells by its content whether it is a perf recording or a trace. */
#ifndef UTRACE_ANALYSIS_PROFILE_INPUT_H
#define UTRACE_ANALYSIS_PROFILE_INPUT_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/reader/perf/recording.h"

struct input {
    char *name;
    struct perf_recording *recording; /* One of these two is null. */
    struct trace *trace;
    int fd;              /* The recording's. */
    struct stores *copy; /* Of a recording that came through a pipe or gzip. */
};

/* Several paths must all be traces. Null after an error. */
struct input *input_open(char *const *paths, size_t count, struct diag *diag);
void input_close(struct input *input);

#endif
