/*
 * The one routine that turns a mapped ring into a dump. It has no global state, takes no lock, makes no
 * system call of its own, and is async-signal-safe if its callbacks are.
 */
#ifndef UTRACE_RUNTIME_SNAPSHOT_H
#define UTRACE_RUNTIME_SNAPSHOT_H

#include "runtime/snapshot/lane_copy.h"
#include "runtime/snapshot/stage.h"

/* What only a live process can tell. procfs.h has an implementation. */
struct ut_live_hooks {
    /* Adds entries for the modules that are loaded now and that the catalog lacks. */
    void (*add_modules)(int32_t pid, const struct ut_ring_view *view, struct ut_dump_writer *writer,
                        void *scratch);
    /* Overwrites the name with the thread's present one, if it can be had. */
    void (*name_thread)(int32_t pid, const struct ut_process *process, uint32_t tid,
                        char name[UT_THREAD_NAME_SIZE]);
};

enum {
    UT_LIVE_SCRATCH_SIZE = 32 * 1024
};

struct ut_snapshot_request {
    uint64_t dump_id; /* Random. */
    struct ut_cause cause;
    void *scratch; /* ut_snapshot_scratch_size() bytes, aligned to 8. */

    /* Optional, for a ring that is being written. The lanes are then copied before any callback but `select`
     * is called, and that must give the same answer when asked again. */
    struct ut_stage stage;

    ut_sink *sink;
    void *sink_context;

    /* Optional: whether to dump a lane. It may raise `*first_sequence` from 0 to leave out older records. */
    bool (*select)(void *context, const struct ut_lane_info *lane, uint64_t *first_sequence);
    void *select_context;

    /* Optional: writes all lanes in place of the usual walk, and counts in `end` what they did not yield. */
    void (*write_lanes)(void *context, struct ut_batch *batch, struct ut_dump_writer *writer,
                        struct ut_dump_end *end);
    void *write_lanes_context;

    /* Optional: adds entries of the caller's own, after the lanes. */
    void (*add_entries)(void *context, const struct ut_snapshot_request *request,
                        struct ut_dump_writer *writer);
    void *add_entries_context;

    const struct ut_live_hooks *live; /* Optional. */
    int32_t live_pid;                 /* The owner in the caller's pid namespace; 0 for the caller itself. */

    struct ut_dump_end end; /* Result: what the ring did not yield. */
};

size_t ut_snapshot_scratch_size(void);

/* False if the sink failed. */
bool ut_snapshot(const struct ut_ring_view *view, struct ut_snapshot_request *request);

#endif
