/*
 * A trace is all that some dumps, ring files and core files hold, sorted into processes and lanes. Opening it
 * reads descriptions only; merge.h streams the records. Dumps of one process are joined, so each record is in
 * the trace once. It does not change once it is open, so any threads may read it. input.h opens one. Every
 * string here ends in a NUL, but is recorded text and needs escaping.
 */
#ifndef UTRACE_READER_DUMPS_TRACE_H
#define UTRACE_READER_DUMPS_TRACE_H

#include <sys/types.h>

#include "decoder/reader/dumps/clock_map.h"
#include "decoder/support/array.h"
#include "decoder/support/diag.h"
#include "decoder/support/table.h"
#include "schema/dump_format.h"
#include "schema/layout.h"

#define TRACE_NO_RANK (-1)

/* A catalog entry. The body is aligned to 8 bytes and followed by a NUL; its content is unchecked. */
struct trace_entry {
    uint32_t id;
    enum ut_entry_kind kind;
    uint32_t size;
    uint32_t body_number; /* Equal bodies have one number, and one address, throughout a trace. */
    const uint8_t *body;
};

typedef ARRAY_OF(struct trace_entry) trace_catalog;

struct trace_pair {
    const char *key;
    const char *value;
};

struct block_place {
    uint64_t offset; /* Of its header in the store. */
    uint32_t store;
    uint32_t stored_size; /* As that header says, so that one read gets both. */
};

/* A block of records, not yet read. */
struct trace_chunk {
    struct block_place place;
    uint64_t first_sequence;
    uint32_t count;
};

/* A record of UtraceKeep's. Its lane's blocks may hold it too. */
struct trace_kept {
    uint64_t sequence;
    int64_t seen_ns;  /* When the newest dump that has it was taken. */
    bool is_released; /* A newer dump of its object lacks it. */
    struct ut_record_header header;
    uint8_t payload[];
};

struct trace_lane {
    struct trace_process *process;
    uint32_t number;              /* Its place in trace.lanes, for arrays of per-lane state. */
    struct ut_lane_info info;     /* From the newest dump. */
    struct ut_lane_counts counts; /* Over all dumps. `overwritten` includes what damage has cost. */
    /* By buffer type, or null. Equal layouts are one pointer throughout a trace. A schema may replace them.
     */
    const struct ut_layout *layouts[UT_BUFFER_TYPES];
    ARRAY_OF(struct trace_chunk) chunks; /* By first sequence number; they may overlap. */
    ARRAY_OF(struct trace_kept *) kept;  /* By sequence number. `counts` knows nothing of them. */
};

static inline bool trace_lane_has_records(const struct trace_lane *lane)
{
    return lane->chunks.count > 0 || lane->kept.count > 0;
}

/* One lane as one dump has it. */
struct trace_dump_lane {
    const struct trace_lane *lane;
    struct ut_lane_info info;
    struct ut_lane_counts counts;
};

struct trace_dump {
    uint64_t id;
    const char *path;
    struct trace_process *process;
    struct ut_cause cause;
    struct ut_status status;
    struct ut_dump_end end;
    bool damaged;    /* Blocks are missing. Damage inside a block of records shows only when that is read. */
    int64_t core_ns; /* If it is of a ring file that a core named: Unix time of the core. Else 0. */
    uint32_t store;
    uint64_t start_offset; /* Where it lies in its store. */
    uint64_t end_offset;
    uint64_t kept_records; /* Of UtraceKeep's. */
    ARRAY_OF(struct trace_dump_lane) lanes;
};

static inline const struct ut_module *trace_entry_module(const struct trace_entry *entry)
{
    return (const struct ut_module *)entry->body;
}

/* A module, in the order of their start addresses. */
struct trace_mapping {
    const struct trace_entry *entry;
    uint64_t reach; /* The highest end of this one and those before it. */
};

/* A kind of record that was described at run time. Any lane of its process may hold such records. */
struct trace_kind {
    uint64_t key;
    const struct ut_layout
        *layout; /* A schema may replace it. Null for UTRACE_PRINTF, whose records are text. */
    const struct ut_layout *recorded_layout;
    const struct ut_layout *arguments; /* Of UTRACE_PRINTF, with its format. */
    const char *function;              /* Its call site. Either text may be empty. */
    const char *file;
    uint32_t line;
};

struct record;

/* Gives the function at an address of the record's process, or null. Any thread may call it. */
struct symbol_namer {
    const char *(*name)(void *context, const struct record *record, uint64_t address);
    void *context;
};

struct trace_process {
    uint32_t number; /* Its place in trace.processes. */
    struct ut_process identity;
    ARRAY_OF(struct trace_pair) pairs;       /* One for each key. */
    int64_t rank;                            /* The pair `rank`, or TRACE_NO_RANK. */
    trace_catalog entries;                   /* By id. Those with id 0 come first. */
    ARRAY_OF(struct trace_mapping) mappings; /* Private; see trace_module. */
    ARRAY_OF(struct trace_lane *) lanes;     /* By lane id. */
    ARRAY_OF(struct trace_dump *) dumps;     /* Oldest first; never empty. */
    ARRAY_OF(struct trace_kind) kinds;       /* By key. */
    struct symbol_namer namer;               /* May be all null. */
    struct clock_map clock;
    uint32_t boot; /* Numbers the boots of machines in the trace. Containers have that of their host. */
    int64_t boot_started_ns; /* Unix time, the same for all of one boot, and within 10 us of
                                clock.real_offset_ns. */
    /*
     * Unix time of the fault, by the newest dump: that of a fatal signal, else of the dump if the process was
     * alive, else of the newest record.
     */
    int64_t fault_ns;
};

/* A span that a schema declares. */
struct trace_schema_span {
    char *place; /* For messages. */
    char *body;  /* As in a UT_ENTRY_SPAN. */
    size_t size;
};

struct trace_news {
    pthread_mutex_t lock;
    struct table reported;
};

struct trace {
    struct diag *diag;
    ARRAY_OF(struct trace_process *) processes; /* By host, pid and start. */
    ARRAY_OF(struct trace_lane *) lanes;
    ARRAY_OF(struct trace_dump *) dumps; /* In the order read, without repeats. */
    ARRAY_OF(struct trace_schema_span) schema_spans;
    bool has_unknown_parts;    /* Blocks or entries that only a newer utrace knows were skipped. */
    struct stores *stores;     /* See stores.h. */
    struct trace_index *index; /* Private. */
    struct trace_news *news;   /* Private. */
};

/* True the first time that any thread asks about this key, so that what cursors find is reported once. */
bool trace_is_news(const struct trace *trace, uint64_t subject, uint64_t place);

/* Whether trace_is_news has been asked. A damaged block is known by its store and offset. */
bool trace_has_reported(const struct trace *trace, uint64_t subject, uint64_t place);

/* One warning for each process. */
void trace_warn_of_jump(const struct trace *trace, const struct trace_process *process);

/* The value of an identity pair, or null. The runtime's keys: rank, world_size, job, attempt, device,
 * host_pid. */
const char *trace_pair(const struct trace_process *process, const char *key);

/* The catalog entry of that id and kind, or null. */
const struct trace_entry *trace_entry(const struct trace_process *process, uint32_t id,
                                      enum ut_entry_kind kind);

/* The kind whose key a record has in place of a caller, or null. */
const struct trace_kind *trace_kind(const struct trace_process *process, uint64_t key);

/* The module that held `address` when the counter read `counter`, or null. */
const struct ut_module *trace_module(const struct trace_process *process, uint64_t address, uint64_t counter,
                                     const char **path);

static inline const struct trace_dump *trace_newest_dump(const struct trace_process *process)
{
    return process->dumps.items[process->dumps.count - 1];
}

#endif
