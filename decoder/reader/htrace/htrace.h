/*
 * A hiprofiler trace file. Opening it checks all of it, reports what is damaged, and notes where each CPU's
 * events lie; events.h then streams them. Strings end in a NUL, but are recorded text and need escaping.
 */
#ifndef UTRACE_READER_HTRACE_HTRACE_H
#define UTRACE_READER_HTRACE_HTRACE_H

#include <nettle/sha2.h>

#include "decoder/reader/input/store_window.h"
#include "decoder/support/table.h"

#define HTRACE_MAGIC "OHOSPROF"

enum {
    HTRACE_MAGIC_SIZE = 8,
    HTRACE_CPUS_MAX = 8192,
    HTRACE_MESSAGE_MAX = 1 << 20, /* Of an event, a symbol or a set of statistics. Records have no limit. */
};

enum htrace_content {
    HTRACE_CONTENT_RECORDS = 0,
    HTRACE_CONTENT_PERF_DATA = 1,
    HTRACE_CONTENT_PLUGIN_DATA = 1000,
};

/* In the header's order. Clock messages count from 1. */
enum htrace_clock {
    HTRACE_CLOCK_BOOT,
    HTRACE_CLOCK_REAL,
    HTRACE_CLOCK_REAL_COARSE,
    HTRACE_CLOCK_MONOTONIC,
    HTRACE_CLOCK_MONOTONIC_COARSE,
    HTRACE_CLOCK_MONOTONIC_RAW,
    HTRACE_CLOCKS,
};

/* The first writers leave all from `content` on as zeros. */
struct __attribute__((packed)) htrace_header {
    char magic[HTRACE_MAGIC_SIZE];
    uint64_t length; /* Of the section, with this header. */
    uint32_t version;
    uint32_t pieces; /* Two for each record: its length and its bytes. */
    uint8_t digest[32];
    uint32_t content; /* enum htrace_content */
    uint64_t clocks_ns[HTRACE_CLOCKS];
    char plugin_name[128]; /* NUL-padded, as is the version. */
    char plugin_version[8];
    uint64_t duration_ns;
    uint8_t reserved[772];
};
_Static_assert(sizeof(struct htrace_header) == 1024, "fixed by the format");

enum htrace_digest {
    HTRACE_DIGEST_ABSENT,
    HTRACE_DIGEST_RIGHT,
    HTRACE_DIGEST_WRONG,
};

struct htrace_section {
    struct htrace_header header;
    uint64_t offset;
    uint64_t length; /* This and the count are as found. */
    uint64_t records;
    enum htrace_digest digest;
    bool damaged; /* Records are missing. */
};

struct htrace_plugin {
    uint64_t records;
    uint64_t payload_bytes;
    char version[32];
};

/* The kernel's counters for one CPU's buffer. */
struct htrace_cpu_stats {
    bool present;
    uint64_t entries;
    uint64_t overrun;
    uint64_t commit_overrun;
    uint64_t dropped;
    uint64_t read_events;
};

enum htrace_phase {
    HTRACE_PHASE_START,
    HTRACE_PHASE_END,
    HTRACE_PHASES,
};

struct htrace_cpu {
    uint64_t events;      /* Those that can be read. */
    uint64_t overwritten; /* The sum of what its batches say. */
    bool has_bad_events;
    struct htrace_cpu_stats stats[HTRACE_PHASES];
    /* Two varints for each batch: its distance from the end of the one before, and its size. */
    ARRAY_OF(uint8_t) batches;
    uint64_t batches_end;
};

/* A kernel symbol by its address, or a thread by its id. */
struct htrace_name {
    uint64_t key;
    uint64_t text; /* Its place in htrace.name_text. */
};

struct htrace {
    struct windowed_store store;
    ARRAY_OF(struct htrace_section) sections;
    struct table plugins;   /* Names to struct htrace_plugin, in the order met. */
    struct sha256_ctx hash; /* Of the section that is being scanned, */
    uint64_t hashed_end;    /* up to this offset; UINT64_MAX if it has no digest. */

    /* The rest comes from the ftrace plugin's results. */
    uint64_t events;
    ARRAY_OF(struct htrace_cpu) cpus; /* By number. */
    uint32_t stats_cpu_count;         /* The most that one set of statistics lists. */
    bool has_stats[HTRACE_PHASES];
    uint64_t read_events[HTRACE_PHASES]; /* Over all CPUs, in the last statistics of that phase. */
    char trace_clock[32];
    char kernel_release[256];
    uint64_t
        clocks_ns[HTRACE_CLOCKS]; /* Read at one instant, or 0. A header's serve where no result has any. */
    ARRAY_OF(struct htrace_name) symbols;
    ARRAY_OF(struct htrace_name) threads;
    ARRAY_OF(char) name_text;
};

bool htrace_recognises(const void *start, size_t size);

/* The store is one that htrace_recognises, and `stores` must outlive the result. Null after an error. */
struct htrace *htrace_open(struct stores *stores, uint32_t store, struct diag *diag);
void htrace_free(struct htrace *file);

/* The symbol that holds the address, or null. */
const char *htrace_symbol(const struct htrace *file, uint64_t address, uint64_t *offset);

/* Later writers name threads once, instead of in each event. Null if unnamed. */
const char *htrace_thread_name(const struct htrace *file, int32_t tid);

#endif
