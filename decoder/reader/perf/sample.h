/* Takes a sample record apart. */
#ifndef UTRACE_READER_PERF_SAMPLE_H
#define UTRACE_READER_PERF_SAMPLE_H

#include "decoder/reader/perf/records.h"

#define PERF_NO_TASK UINT32_MAX

/* The cursors point into the record, and are empty for what the event does not sample. */
struct perf_sample {
    const struct perf_event *event;
    unsigned mode; /* MISC_KERNEL, MISC_USER or another. */
    uint64_t ip;
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
    uint64_t period;
    struct cursor counters; /* See perf_sample_next_counter. */
    struct cursor callchain;
    struct cursor branches; /* Of PERF_BRANCH_SIZE bytes: source, target, flags. */
    uint64_t register_abi;
    struct cursor registers; /* One word for each bit of the event's user_registers. */
    struct cursor stack;     /* From the stack pointer upwards. */
    struct cursor server_pids;
    uint64_t stack_id; /* Into hiperf's stack table; 0 for none. */
};

/* Returns null, or what is wrong with it. */
const char *perf_sample_parse(const struct perf_recording *recording, const struct perf_record *record,
                              struct perf_sample *sample);

/* Takes the next of the counter values that were read along with the sample. False when none is left. */
bool perf_sample_next_counter(struct perf_sample *sample, uint64_t *id, uint64_t *value);

#endif
