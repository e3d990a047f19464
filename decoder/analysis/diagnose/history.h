/* One rank's operations on each strand, with the steps of each operation joined, whichever threads took them.
 */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_HISTORY_H
#define UTRACE_ANALYSIS_DIAGNOSE_HISTORY_H

#include "decoder/analysis/diagnose/groups.h"

struct operation {
    uint64_t sequence;
    int64_t first_ns; /* Of its oldest and newest steps. */
    int64_t last_ns;
    uint32_t signature;
    uint8_t signature_phase; /* enum phase */
    uint8_t phases;          /* A bit for each that was seen. */
};

static inline bool operation_has(const struct operation *operation, enum phase phase)
{
    return operation->phases >> phase & 1;
}

static inline enum phase operation_first_phase(const struct operation *operation)
{
    return (enum phase)__builtin_ctz(operation->phases);
}

struct stream {
    struct strand_key key;
    struct strand *strand; /* Null if the ledger has none for the key. */
    const char *object;
    enum side side;
    ARRAY_OF(struct operation) operations; /* By sequence number; never empty. */
    const struct trace_process *process;   /* That took the newest step. */
    bool has_several_processes;
    bool numbers_repeat;
    bool is_unsorted;
};

struct history {
    struct table streams;
};

/* False after an error; release it in either case. */
bool history_read(struct history *history, struct job *job, struct groups *groups, uint32_t rank);
void history_release(struct history *history);

static inline struct stream *history_stream(const struct history *history, uint32_t number)
{
    return table_value(&history->streams, number);
}

/* The first operation whose number is at least `sequence`, or null. */
struct operation *stream_seek(const struct stream *stream, uint64_t sequence);

#endif
