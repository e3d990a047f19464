/*
 * The structures that ring files and dumps both hold: identity, clock anchors, lane descriptions, records and
 * catalog entries. All are little-endian and free of implicit padding. docs/formats.md is their
 * specification.
 */
#ifndef UTRACE_SCHEMA_CATALOG_FORMAT_H
#define UTRACE_SCHEMA_CATALOG_FORMAT_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "utrace needs little-endian LP64");

enum {
    UT_NAME_SIZE = 32,
    UT_THREAD_NAME_SIZE = 16,
    UT_BUFFER_TYPES = 10,
    UT_PAYLOAD_MAX = 4096,     /* Of one slot. */
    UT_SPANNING_MAX = 1 << 16, /* Of a record that spans slots. */
    UT_ENTRY_MAX = 240 * 1024, /* Of an entry's body, so that every entry fits a block. */
    UT_BUILD_ID_MAX = 32,
};

enum ut_counter_kind {
    UT_COUNTER_MONOTONIC = 0,
    UT_COUNTER_TSC = 1,
    UT_COUNTER_CNTVCT = 2,
};

/* Where memory lives. Only a file outlasts its process. */
enum ut_backing {
    UT_BACKING_FILE = 0,
    UT_BACKING_MEMFD = 1,
    UT_BACKING_ANONYMOUS = 2,
};

/* Fixed when the ring is made. Strings are NUL-padded. */
struct ut_process {
    uint64_t ring_id;
    uint64_t pid_namespace; /* The inode of /proc/self/ns/pid. */
    uint64_t start_ticks;   /* The process's start, in clock ticks since boot. */
    int64_t created_ns;     /* Unix time. */
    uint64_t budget;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t uid;
    uint16_t machine;     /* An ELF e_machine value. */
    uint8_t counter_kind; /* enum ut_counter_kind */
    uint8_t backing;      /* enum ut_backing */
    char boot_id[40];
    char host[72];
    char name[UT_THREAD_NAME_SIZE];
    char command[840]; /* The arguments, joined by spaces. */
};
_Static_assert(sizeof(struct ut_process) == 1024, "fixed by the format");

static inline void ut_process_terminate_strings(struct ut_process *process)
{
    process->boot_id[sizeof process->boot_id - 1] = '\0';
    process->host[sizeof process->host - 1] = '\0';
    process->name[sizeof process->name - 1] = '\0';
    process->command[sizeof process->command - 1] = '\0';
}

/* What has happened to the process since. */
struct ut_status {
    uint64_t dropped_records;    /* Submits that found no memory or no free slot. */
    uint64_t suppressed_reports; /* Reports past their event's limitedNum. */
    uint64_t removed_dumps;      /* Own dumps given up for newer ones. */
    uint64_t failed_reports;
    uint64_t trimmed_events; /* Track events of which a part was skipped or cut. */
    uint64_t fault_counter;
    uint64_t fault_address;
    uint32_t fault_signal; /* 0 if the crash handler saw none. */
    int32_t fault_code;
    uint32_t fault_tid;
    uint16_t exited; /* 1 once exit() was called. */
    uint16_t exit_status;
    uint64_t reclaimed_counter;  /* Of the newest record given up with a lane of a destroyed object, or 0. */
    uint32_t forked;             /* 1 if the process inherited its objects through fork(). */
    uint32_t fault_is_handed_on; /* 1 while the host's own handler has the fault, and may yet get over it. */
    uint32_t survived_faults;    /* Those that the host left by a jump. */
    uint32_t reserved[7];
    uint64_t unkept_records; /* Calls of UtraceKeep past its limit, whose records were ordinary ones. */
};
_Static_assert(sizeof(struct ut_status) == 128, "fixed by the format");

/* The counter and three clocks at one instant. */
struct ut_anchor {
    uint64_t number; /* Counts from 1. */
    uint64_t counter;
    int64_t boot_ns;
    int64_t monotonic_ns;
    int64_t real_ns;
};
_Static_assert(sizeof(struct ut_anchor) == 40, "fixed by the format");

enum ut_encoding {
    UT_ENCODING_STRUCT = 0,      /* One slot to a record; longer ones are cut. */
    UT_ENCODING_TRACK_EVENT = 1, /* Longer records span slots. */
};

/* Every lane carries its object's description, so that the two are given up together. */
struct ut_object_info {
    uint64_t handle; /* Unique within the ring. */
    char name[UT_NAME_SIZE];
    uint32_t layout_ids[UT_BUFFER_TYPES]; /* Catalog ids; 0 for none. */
    uint16_t min_records;                 /* msgNum */
    uint16_t payload_size;                /* msgSize */
    uint8_t tracer_type;
    uint8_t encoding; /* enum ut_encoding */
    uint8_t clock;    /* 0 is the ring's counter. Others are kept for devices' clocks. */
    uint8_t reserved;
};
_Static_assert(sizeof(struct ut_object_info) == 88, "fixed by the format");

enum ut_lane_flag {
    UT_LANE_SHARED = 1 << 0,
    UT_LANE_THREAD_EXITED = 1 << 1,
    /* In dumps only; a ring file has these in its gates and extents. */
    UT_LANE_OBJECT_DESTROYED = 1 << 2,
    UT_LANE_SWITCHED_OFF = 1 << 3,
    UT_LANE_VOLATILE = 1 << 4, /* Its memory would not have survived a kill. */
    /* In both. */
    UT_LANE_CRAMPED = 1 << 5, /* The budget had no room for msgNum records. */
};

enum ut_placement {
    UT_PLACEMENT_FIRST_TOUCH = 0, /* Not asked for: shared lanes. */
    UT_PLACEMENT_BOUND = 1,
    UT_PLACEMENT_REFUSED = 2, /* mbind failed. */
};

enum {
    UT_NODE_UNKNOWN = -1,
    UT_NODE_MIXED = -2,
};

struct ut_lane_info {
    uint64_t id; /* Unique within the ring; counts from 1. */
    struct ut_object_info object;
    char thread_name[UT_THREAD_NAME_SIZE];
    uint32_t tid;   /* 0 in a shared lane. */
    uint32_t flags; /* enum ut_lane_flag */
    uint32_t slot_count;
    uint32_t slot_size;
    int16_t node;        /* Where the kernel says that the pages are, or UT_NODE_*. */
    int16_t writer_node; /* Where the writer ran when they were last placed. */
    uint16_t placement;  /* enum ut_placement */
    uint16_t moves;
    /* In a shared lane: of the newest record given up with another lane of this object, or 0. */
    uint64_t reclaimed_counter;
    uint64_t reserved[2];
};
_Static_assert(sizeof(struct ut_lane_info) == 160, "fixed by the format");

static inline void ut_lane_terminate_strings(struct ut_lane_info *lane)
{
    lane->object.name[sizeof lane->object.name - 1] = '\0';
    lane->thread_name[sizeof lane->thread_name - 1] = '\0';
}

enum {
    UT_ORIGIN_TID_MASK = (1 << 23) - 1,
    UT_ORIGIN_CONTINUATION = 1 << 23, /* A later slot of a record that spans several. */
    UT_ORIGIN_TYPE_SHIFT = 24,
};

/* Followed by the lesser of `length` and the object's payload_size bytes. */
struct ut_record_header {
    uint64_t counter;
    uint64_t caller;
    uint32_t origin; /* Thread id, continuation bit and buffer type: UT_ORIGIN_*. */
    uint32_t length; /* As submitted; in a continuation, what is left of that. */
};
_Static_assert(sizeof(struct ut_record_header) == 24, "fixed by the format");

/*
 * A record of a kind that was described at run time has this buffer type, and its kind's key in place of a
 * caller. It spans slots where it must.
 */
enum {
    UT_KIND_BUFFER_TYPE = 255
};
#define UT_KIND_KEY_MARK (UINT64_C(1) << 63)

static inline _Bool ut_record_has_kind(const struct ut_record_header *record)
{
    return record->origin >> UT_ORIGIN_TYPE_SHIFT == UT_KIND_BUFFER_TYPE && record->caller & UT_KIND_KEY_MARK;
}

static inline uint32_t ut_payload_bytes(uint32_t length, uint32_t payload_size)
{
    return length < payload_size ? length : payload_size;
}

/* A kept record, with the place that it has or had in a lane. Its payload follows. */
struct ut_kept_record {
    uint64_t handle;
    uint64_t key;
    uint64_t lane_id;
    uint64_t sequence;
    struct ut_record_header record;
};
_Static_assert(sizeof(struct ut_kept_record) == 56, "fixed by the format");

enum ut_entry_kind {
    /* In dumps only. */
    UT_ENTRY_PROCESS = 1,   /* struct ut_process */
    UT_ENTRY_CAUSE = 2,     /* struct ut_cause */
    UT_ENTRY_STATUS = 3,    /* struct ut_status */
    UT_ENTRY_ANCHORS = 4,   /* struct ut_anchor, repeated */
    UT_ENTRY_LANE = 5,      /* struct ut_lane_info */
    UT_ENTRY_LANE_END = 6,  /* struct ut_lane_info, struct ut_lane_counts */
    UT_ENTRY_END = 7,       /* struct ut_dump_end */
    UT_ENTRY_CALL_SITE = 8, /* Written by `utrace pack`. */
    UT_ENTRY_THREAD = 9,    /* struct ut_thread_note */
    UT_ENTRY_STACK = 10,    /* struct ut_stack, memory */
    UT_ENTRY_KEPT = 13,     /* u32 size of the payload, struct ut_kept_record, payload; repeated */
    /* The catalog. */
    UT_ENTRY_LAYOUT = 16,   /* See layout_codec.h. */
    UT_ENTRY_PAIR = 17,     /* Key, NUL, value, NUL. Of one key the highest id counts. */
    UT_ENTRY_GROUP = 18,    /* struct ut_group, struct ut_rank_run repeated */
    UT_ENTRY_MODULE = 19,   /* struct ut_module, path, NUL */
    UT_ENTRY_CATEGORY = 20, /* uint32_t index of its flag in the ring file, name, NUL */
    UT_ENTRY_STRING = 21,   /* Bytes that track events refer to by id. */
    UT_ENTRY_TRACK = 22,    /* A track of track events. */
    UT_ENTRY_KIND = 23,     /* struct ut_kind_entry, a layout, function, NUL, source file, NUL */
    UT_ENTRY_SPAN = 28,     /* See span_format.h for these two. */
    UT_ENTRY_DEVICE_CLOCK = 29,
    UT_ENTRY_MEMBERSHIP = 30, /* See operation_format.h. */

    UT_ENTRY_FRAMES = 36, /* Written by `utrace pack`. */
};

/* Followed by `size` bytes, then zeros up to a multiple of four. */
struct ut_entry_header {
    uint32_t size;
    uint32_t kind; /* enum ut_entry_kind */
    uint32_t id;   /* Counts from 1 through a ring's catalog; 0 for entries from elsewhere. */
};

static inline uint64_t ut_entry_span(uint32_t body_size)
{
    return sizeof(struct ut_entry_header) + (((uint64_t)body_size + 3) & ~(uint64_t)3);
}

/* Fills ut_entry_span(header.size) bytes. */
static inline void ut_entry_write(void *to, struct ut_entry_header header, const void *body)
{
    uint8_t *bytes = to;
    memset(bytes + ut_entry_span(header.size) - 4, 0, 4);
    memcpy(bytes, &header, sizeof header);
    if (header.size > 0)
        memcpy(bytes + sizeof header, body, header.size);
}

struct ut_kind_entry {
    uint64_t key;  /* As in its records. */
    uint32_t line; /* 0 if unknown. */
    uint32_t layout_size;
};

/* Of one group number and name the highest id counts. */
struct ut_group {
    uint64_t group;
    char name[64];
};

/* The ranks first, first + stride, and so on. */
struct ut_rank_run {
    uint32_t first;
    uint32_t count;
    int32_t stride;
};

/* One executable mapping. An address in it is at address - start + file_offset in the file. */
struct ut_module {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t
        seen_counter; /* When it was found: tells apart modules that followed each other at one address. */
    uint32_t build_id_size;
    uint32_t reserved;
    uint8_t build_id[UT_BUILD_ID_MAX];
};
_Static_assert(sizeof(struct ut_module) == 72, "fixed by the format");

#endif
