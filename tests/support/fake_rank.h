/* Makes the dumps of a made-up process that records collectives, at made-up times. Aborts for want of memory.
 */
#ifndef UTRACE_TESTS_FAKE_RANK_H
#define UTRACE_TESTS_FAKE_RANK_H

#include "decoder/analysis/diagnose/rank_set.h"
#include "runtime/snapshot/dump_writer.h"
#include "schema/operation_format.h"

#define FAKE_MS INT64_C(1000000)
#define FAKE_SECOND (1000 * FAKE_MS)
#define FAKE_COLLECTIVE (-1)

struct fake_step {
    uint64_t group;
    uint64_t sequence;
    uint32_t phase;
    uint32_t root; /* Has the role match. */
    int32_t peer;  /* Or FAKE_COLLECTIVE. */
    uint16_t direction;
    int8_t tag; /* These two have roles only in a rank that `has_all_roles`. */
    uint8_t member;
};

struct fake_record {
    int64_t time_ns; /* Since the process began. */
    bool is_noise;   /* Of a buffer type with no layout. */
    struct fake_step step;
};

struct fake_lane {
    ARRAY_OF(struct fake_record) records;
    bool is_reclaimed; /* Dumps lack it. */
};

struct fake_group {
    uint64_t id;
    const struct rank_set *members;
};

enum {
    FAKE_LANES = 5 /* The first is the shared one. */
};

struct fake_rank {
    uint32_t rank;       /* Or UINT32_MAX for none. */
    uint32_t world_size; /* Or 0. */
    const char *job;     /* Or null. */
    uint32_t attempt;
    uint32_t host;
    uint32_t pid; /* Unique among all. */
    uint32_t parent_pid;
    uint32_t signal;  /* That it died of, if it is dumped dead; or 0. */
    int64_t start_ns; /* By its host's wall clock, from an arbitrary date. */
    uint32_t slot_count;
    bool is_forked;
    bool has_all_roles;
    uint16_t exit_status; /* Or 0 if it did not exit. */
    int64_t signal_ns;
    uint64_t dropped_records;
    ARRAY_OF(struct fake_group) groups;
    struct ut_membership memberships[4]; /* Up to one of size 0. */
    struct fake_lane lanes[FAKE_LANES];
};

enum fake_state {
    FAKE_ALIVE,
    FAKE_STOPPED,
    FAKE_DEAD,
    FAKE_REPORTING,
};

struct fake_bytes {
    uint8_t *items;
    size_t count;
    size_t capacity;
};

void fake_record(struct fake_rank *rank, unsigned lane, struct fake_record record);
void fake_declare(struct fake_rank *rank, uint64_t id, const struct rank_set *members);
void fake_release(struct fake_rank *rank);

/* The dump that would have been taken at that time. Valid until the next call. */
struct fake_bytes *fake_dump(const struct fake_rank *rank, int64_t time_ns, enum fake_state state);

void fake_save(const struct fake_bytes *bytes, const char *path);

#endif
