/*
 * The history of thread names and maps. A moment is a time where every record has one, and otherwise a
 * record's number.
 */
#ifndef UTRACE_READER_PERF_TASKS_H
#define UTRACE_READER_PERF_TASKS_H

#include "decoder/reader/perf/address_space.h"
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

struct perf_tasks *perf_tasks_create(void);
void perf_tasks_free(struct perf_tasks *tasks);

/* Pass each MMAP, MMAP2, COMM, FORK and KSYMBOL record, in any order, and then finish. False after an error.
 */
bool perf_tasks_note(struct perf_recording *recording, const struct perf_record *record);
bool perf_tasks_finish(struct perf_recording *recording);

uint64_t perf_sample_moment(const struct perf_recording *recording, const struct perf_record *record,
                            const struct perf_sample *sample);

struct perf_view perf_tasks_view(const struct perf_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t moment);

#endif
