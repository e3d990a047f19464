/* A dump is a run of blocks, each with its own header and checksums. docs/formats.md is the specification. */
#ifndef UTRACE_SCHEMA_DUMP_FORMAT_H
#define UTRACE_SCHEMA_DUMP_FORMAT_H

#include "schema/catalog_format.h"

#define UT_DUMP_MAGIC "\x89UTRACE\n"
#define UT_DUMP_SUFFIX ".utrace"

enum {
    UT_MAGIC_SIZE = 8,
    UT_DUMP_VERSION = 1,
    UT_BLOCK_MAX = 256 * 1024, /* Before compression. */
};

enum ut_block_kind {
    UT_BLOCK_ENTRIES = 1,
    UT_BLOCK_RECORDS = 2, /* Slots of one lane with consecutive sequence numbers, oldest first. */
};

/* Followed by one LZ4 block. `magic`, `version` and `header_checksum` keep their places in every version. */
struct ut_block_header {
    char magic[UT_MAGIC_SIZE];
    uint16_t version;
    uint16_t kind;  /* enum ut_block_kind */
    uint32_t index; /* Counts from 0 through the dump. */
    uint64_t dump_id;
    uint32_t raw_size;
    uint32_t stored_size;
    uint64_t lane_id; /* This and the next two are 0 outside record blocks. */
    uint64_t first_sequence;
    uint32_t record_count;
    uint32_t reserved;
    uint32_t stored_checksum;
    uint32_t header_checksum; /* Of the 60 bytes before it. */
};
_Static_assert(sizeof(struct ut_block_header) == 64, "fixed by the format");

enum ut_reason {
    UT_REASON_EVENT = 1,     /* Named after the event. */
    UT_REASON_SAVE = 2,      /* Named after the tracer type. */
    UT_REASON_DESTROY = 3,   /* exitSave; named after the object. */
    UT_REASON_EXIT = 4,      /* exitSave */
    UT_REASON_CRASH = 5,     /* The status has the signal. */
    UT_REASON_OUTSIDE = 6,   /* `utrace dump` */
    UT_REASON_RECOVERED = 7, /* The ring file of a dead process, about to be removed. */
    UT_REASON_RING_FILE = 8, /* A ring file, read directly. */
    UT_REASON_CORE = 9,
    UT_REASON_TRIGGER = 10, /* Named after the Perfetto trigger. */
};

enum ut_liveness {
    UT_LIVENESS_UNKNOWN = 0,
    UT_LIVENESS_ALIVE = 1,
    UT_LIVENESS_DEAD = 2, /* Or dying of a signal. */
};

struct ut_cause {
    int64_t taken_ns;  /* Unix time, by the clock of whoever took the dump. */
    uint32_t tid;      /* The reporting thread; 0 from outside. */
    uint16_t reason;   /* enum ut_reason */
    uint16_t liveness; /* enum ut_liveness */
    char name[UT_NAME_SIZE];
};
_Static_assert(sizeof(struct ut_cause) == 48, "fixed by the format");

/* In slots. written = kept + overwritten + torn. */
struct ut_lane_counts {
    uint64_t written;
    uint64_t kept;
    uint64_t overwritten;
    uint64_t torn;
    uint64_t oldest_counter; /* Of those kept. */
    uint64_t newest_counter;
};
_Static_assert(sizeof(struct ut_lane_counts) == 48, "fixed by the format");

/* What the ring did not yield. */
struct ut_dump_end {
    uint32_t damaged_extents; /* Malformed, or beyond the end of a cut ring file. */
    uint32_t lost_extents;    /* In volatile memory that was out of reach. */
};

#endif
