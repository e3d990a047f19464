/*
 * The history of thread names and maps. A moment is a time where every record has one, and otherwise a
 * record's number.
 */
#ifndef UTRACE_READER_PERF_TASKS_H
#define UTRACE_READER_PERF_TASKS_H

#include "decoder/reader/perf/changes.h"
#include "decoder/reader/perf/sample.h"

/* What a thread saw from one moment to another, both included. */
struct perf_view {
    uint64_t from;
    uint64_t to;
    uint32_t pid;
    const char *name; /* Null if it never had one. */
    struct space_state user;
    struct space_state kernel; /* Without the kernel's own image. */
};

/* It empties `changes`, which are in file order. The recording has an event. Null for want of memory. */
struct perf_tasks *perf_tasks_create(const struct perf_recording *recording, perf_changes *changes);
void perf_tasks_free(struct perf_tasks *tasks);

uint64_t perf_sample_moment(const struct perf_recording *recording, const struct perf_record *record,
                            const struct perf_sample *sample);

struct perf_view perf_tasks_view(const struct perf_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t moment);

#endif
