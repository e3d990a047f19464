/*
 * A ring file: a header, the extent table, the gates, the category flags, then extents, which hold the
 * catalog, the lanes and the kept records. docs/formats.md is the specification, and docs/architecture.md
 * explains the protocol.
 *
 * Words that change are plain integers, accessed with the __atomic builtins, so that the structures can also
 * be copied and written to files.
 */
#ifndef UTRACE_SCHEMA_RING_FORMAT_H
#define UTRACE_SCHEMA_RING_FORMAT_H

#include <stddef.h>

#include "schema/dump_format.h"

#define UT_RING_MAGIC "\x89UTRING\n"
#define UT_RING_SUFFIX ".ring"
/* memfd names: a prefix, then the ring id in 16 hex digits. */
#define UT_RING_MEMFD_PREFIX "utrace-ring-"
#define UT_SPILL_MEMFD_PREFIX "utrace-spill-"

enum {
    UT_RING_VERSION = 2,
    UT_UNIT_SIZE_MIN = 1024,
    UT_UNITS_MAX = 65536,
    UT_PAGE_SIZE_MIN = 4096,
    UT_GATES_MAX = 8192,
    UT_CATEGORY_FLAGS = 4096,
    UT_RULES_SIZE = 2040,
    UT_ANCHOR_LEVELS = 10,
    UT_ANCHORS_PER_LEVEL = 32,
    UT_FIRST_ANCHORS = 2,
    UT_ANCHOR_SLOTS = UT_FIRST_ANCHORS + UT_ANCHOR_LEVELS * UT_ANCHORS_PER_LEVEL,
};

/* Bytes of the file that carry open file description locks. */
enum ut_ring_lock {
    UT_LOCK_OWNER = 0,   /* Held for as long as the process records. */
    UT_LOCK_REMOVAL = 1, /* Held while a dead ring is turned into a dump. */
    UT_LOCK_RULES = 2,   /* Held while the rules are changed. */
};

struct ut_ring_geometry {
    uint32_t version;
    uint32_t unit_size; /* A power of two. */
    uint32_t unit_count;
    uint32_t first_unit;     /* The first after the header and its tables. */
    uint32_t extents_offset; /* uint32_t[unit_count] */
    uint32_t gates_offset;   /* uint64_t[gate_count] */
    uint32_t gate_count;     /* A power of two. */
    uint32_t flags_offset;   /* uint8_t[UT_CATEGORY_FLAGS] */
};

/* Which names record, for objects and categories that are yet to be made: see switch_rules.h. */
struct ut_ring_rules {
    uint64_t version; /* Odd while the text changes. */
    char text[UT_RULES_SIZE];
};

struct ut_ring_header {
    char magic[UT_MAGIC_SIZE]; /* Written last. */
    struct ut_ring_geometry geometry;
    uint32_t checksum; /* Of `process`. */
    uint32_t top_unit; /* No unit from here on has been used. */
    int32_t spill_fd;  /* The owner's memfd for volatile extents, or -1. */
    uint32_t reserved[3];
    struct ut_process process;
    struct ut_status status;
    struct ut_ring_rules rules;
    struct ut_anchor anchors[UT_ANCHOR_SLOTS]; /* `number` is 0 while one changes. */
};
_Static_assert(sizeof(struct ut_ring_header) == 16144, "fixed by the format");

/* The extent table has a word for each unit, which is 0 unless an extent starts there. */
enum ut_extent_state {
    UT_EXTENT_NONE = 0,
    UT_EXTENT_FREE = 1,
    UT_EXTENT_CLAIMED = 2, /* Being filled. */
    UT_EXTENT_CATALOG = 3,
    UT_EXTENT_LANE = 4,
    UT_EXTENT_LANE_HELD = 5, /* Still a lane; a thread is checking whether it may take the memory. */
    UT_EXTENT_SEGMENT = 6,   /* More slots of a lane. */
    UT_EXTENT_KEPT = 7,
};

enum {
    UT_EXTENT_STATE_MASK = 0xff,
    UT_EXTENT_VOLATILE = 1 << 8, /* Not in the file, which was full: at the same offset of the spill memfd. */
    UT_EXTENT_TRIMMED = 1 << 9,  /* A lane that has given up its segments. */
    UT_EXTENT_UNITS_SHIFT = 16,
};

static inline enum ut_extent_state ut_extent_state(uint32_t word)
{
    return (enum ut_extent_state)(word & UT_EXTENT_STATE_MASK);
}

static inline uint32_t ut_extent_units(uint32_t word)
{
    return word >> UT_EXTENT_UNITS_SHIFT;
}

static inline _Bool ut_extent_is_lane(uint32_t word)
{
    return ut_extent_state(word) == UT_EXTENT_LANE || ut_extent_state(word) == UT_EXTENT_LANE_HELD;
}

/* The gate at handle % gate_count holds a live object's handle, with this bit set while it is switched off.
 */
#define UT_GATE_OFF (UINT64_C(1) << 63)

/* Starts a catalog extent. Entries follow. */
struct ut_catalog_chunk {
    uint32_t used; /* Bytes of whole entries. */
    uint32_t reserved;
};

/* Record n goes to slot (n + shift) % slot_count. The two change together, by one store. */
struct ut_lane_shape {
    _Alignas(8) uint32_t
        slot_count; /* Of the head and all segments; 0 in version 1, which has no segments. */
    uint32_t shift;
};

/* Starts a lane's head. info.slot_count slots follow. */
struct ut_lane {
    struct ut_lane_info info;
    struct ut_lane_shape shape;
    uint64_t oldest;        /* No record with a lower number is left. */
    uint32_t first_segment; /* Its unit, or 0. */
    uint8_t writer_notes[12];
    uint64_t claimed;         /* Sequence numbers handed out. */
    uint64_t skipped;         /* Those of them that were passed over because their slot was busy. */
    uint8_t writer_state[48]; /* The runtime's own. */
};
_Static_assert(sizeof(struct ut_lane) == 256 && offsetof(struct ut_lane, claimed) == 192,
               "fixed by the format");

/* Starts a segment. Its slots follow. */
struct ut_segment {
    uint64_t lane_id;
    uint32_t lane_unit;
    uint32_t first_slot; /* Counted from the first of the head. */
    uint32_t slot_count;
    uint32_t previous; /* The units of its neighbours among the lane's segments, or 0. */
    uint32_t next;
    uint32_t reserved[9];
};
_Static_assert(sizeof(struct ut_segment) == 64, "fixed by the format");

struct ut_slot {
    uint64_t state; /* 0, then ut_slot_busy() and ut_slot_done() of each record in turn. */
    struct ut_record_header record;
    uint8_t payload[];
};
_Static_assert(sizeof(struct ut_slot) == 32, "fixed by the format");

static inline uint64_t ut_slot_busy(uint64_t sequence)
{
    return 2 * sequence + 1;
}

static inline uint64_t ut_slot_done(uint64_t sequence)
{
    return 2 * sequence + 2;
}

/* Starts an extent of kept records. As many cells follow as fit. */
struct ut_kept_chunk {
    uint32_t cell_size;
    uint32_t reserved[15];
};

/* A copy of a record that UtraceKeep wrote. It is published and read as a slot is. */
struct ut_kept_cell {
    uint64_t state; /* Odd while it holds a record. No value recurs. */
    struct ut_kept_record kept;
    uint8_t payload[];
};
_Static_assert(sizeof(struct ut_kept_chunk) == 64 && sizeof(struct ut_kept_cell) == 64,
               "fixed by the format");

#endif
