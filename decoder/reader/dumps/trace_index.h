/* How a trace is put together; private to the sources. */
#ifndef UTRACE_READER_DUMPS_TRACE_INDEX_H
#define UTRACE_READER_DUMPS_TRACE_INDEX_H

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/dumps/trace.h"

/* The value of each distinct entry body. */
struct shared_body {
    struct ut_layout *layout;
    bool decoded;
};

struct trace_index {
    struct trace trace;
    struct table bodies;           /* Entry body to struct shared_body. */
    struct table processes;        /* Ring ids, numbered as trace.processes is until it is finished. */
    struct table lanes;            /* Ring id, lane id and payload size to struct trace_lane *. */
    struct table dumps;            /* Ring ids with dump ids, numbered as trace.dumps is. */
    struct block_buffers *buffers; /* Until it is finished. */
    struct trace_news news;
    bool failed; /* An error has been reported. */
};

struct draft_lane {
    bool described;
    bool counted;
    struct ut_lane_info info;
    struct ut_lane_counts counts;
    ARRAY_OF(struct trace_chunk) chunks;
};

/* One dump while its blocks are read. Any part of it may turn out to be missing. */
struct dump_draft {
    struct trace_dump dump;
    bool has_process;
    bool has_end;
    struct ut_process process;
    struct clock_map clock;
    trace_catalog entries;
    struct table lanes;     /* Lane id to struct draft_lane. */
    ARRAY_OF(uint8_t) kept; /* The bodies of its entries of kept records. */
};

/* Reports it once, and returns false. */
bool trace_no_memory(struct trace *trace);

/* Reports damage after the dump's path, and marks the dump. */
void trace_report_loss(struct trace *trace, struct trace_dump *dump, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* One warning for the whole trace. `part` is "a block" or "an entry". */
void trace_warn_of_unknown_kind(struct trace *trace, const char *name, const char *part, uint32_t kind);

/* The lane of that description, which is made if no dump has had it. Null for want of memory. */
struct trace_lane *trace_find_lane(struct trace *trace, struct trace_process *process,
                                   const struct ut_lane_info *info);

/* Repeats are dropped whenever the array is full, and by catalog_compact, which also sorts it by id. */
bool catalog_add(trace_catalog *catalog, const struct trace_entry *entry);
void catalog_compact(trace_catalog *catalog);

#endif
