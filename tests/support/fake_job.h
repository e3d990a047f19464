/* Runs a made-up job, with a planted fault, until it ends or hangs. It knows nothing of how hangs are
 * diagnosed. */
#ifndef UTRACE_TESTS_FAKE_JOB_H
#define UTRACE_TESTS_FAKE_JOB_H

#include "tests/support/fake_rank.h"

enum fault {
    FAULT_NONE,
    FAULT_IDLE,    /* The culprits stop before an operation. */
    FAULT_SKIP,    /* The culprit leaves one out. */
    FAULT_SWAP,    /* It exchanges two. */
    FAULT_ROOT,    /* It passes another root. */
    FAULT_FABRIC,  /* An operation never ends, and no rank is to blame. */
    FAULT_KILLED,  /* The culprit dies in an operation. */
    FAULT_STOPPED, /* It is stopped in one. */
    FAULT_FROZEN,  /* Its device never starts one or, having posted it, the culprit never waits. */
    FAULT_SIZE,    /* It passes another size for a message, which only the other end finishes. */
    FAULTS,
};

enum threading {
    THREADING_ONE,
    THREADING_WATCHDOG, /* Another thread records starts and ends. */
    THREADING_POOL,     /* Any thread records anything. */
    THREADING_SHARED,   /* All records are in the shared lane. */
    THREADINGS,
};

/* One collective or message, as all its members see it. */
struct fake_operation {
    uint64_t group;
    uint64_t sequence;
    const struct rank_set *members; /* Null in a message. */
    uint32_t sender;
    uint32_t receiver;
    uint32_t arrivals;
    int64_t last_arrival_ns;
    bool never_ends;
};

struct fake_member {
    struct fake_rank process;
    ARRAY_OF(uint32_t) program; /* Operations. */
    size_t issued;
    size_t finished;
    size_t wrong_root_at;
    size_t frozen_at;
    int64_t now_ns;
    bool is_blocked;
};

struct fake_job {
    uint64_t random;
    uint32_t rank_count;
    uint32_t row_size;
    uint32_t depth; /* Operations that a rank has in flight. */
    bool has_messages;
    bool records_starts;
    bool posts;     /* Ranks post operations ahead, and say when they wait. */
    bool times_out; /* A blocked rank records in the end that its operation failed. */
    enum threading threading;
    enum fault fault;
    struct rank_set culprits;
    uint32_t faulty_operation;
    size_t round_length; /* The most operations that a rank has in one round. */

    struct fake_member *members;
    ARRAY_OF(struct rank_set) groups; /* By id. */
    ARRAY_OF(struct fake_operation) operations;
    int64_t end_ns;
    bool hangs;
};

/* Fill in the members up to `fault` first. Ranks form a grid, with a group for each row and column, and more.
 */
void fake_job_run(struct fake_job *job, unsigned rounds);
void fake_job_release(struct fake_job *job);

#endif
