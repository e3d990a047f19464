/* Writes snapshots to the dump folder. Takes no lock, and is async-signal-safe. */
#ifndef UTRACE_RUNTIME_DUMP_DUMP_FILE_H
#define UTRACE_RUNTIME_DUMP_DUMP_FILE_H

#include "atrace_types.h"
#include "runtime/snapshot/snapshot.h"
#include "runtime/system/folders.h"

struct ut_dump_file {
    const struct ut_folder *folder;
    uint64_t size;
    char name[UT_DUMP_NAME_SIZE];
};

struct ut_dump_order {
    enum ut_reason reason;
    const char *name;                                               /* Optional. */
    bool (*select)(void *context, const struct ut_lane_info *lane); /* Null for all lanes. */
    void *context;
    bool sync;
    bool first_of_its_kind; /* Spared when a storm of reports makes older dumps give way. */
    void *scratch;          /* Optional: ut_dump_scratch_size() bytes. */
    /* Optional, as in struct ut_snapshot_request. It gets `context`. */
    void (*add_entries)(void *context, const struct ut_snapshot_request *request,
                        struct ut_dump_writer *writer);
    struct ut_dump_file *file; /* Optional result. With it, the dump is the caller's, and never gives way. */
};

/* Once, as the runtime starts, so that no dump has to enter the dynamic loader. */
void ut_dump_start(void);

size_t ut_dump_scratch_size(void);

/* Dumps this process's ring. Keeps errno. The runtime has started. */
TraStatus ut_dump(const struct ut_dump_order *order);

/* Dumps a dead process's ring, and waits for the disk. */
TraStatus ut_dump_recover(const struct ut_ring_view *view, struct ut_dump_file *file);

void ut_dump_remove(const struct ut_dump_file *file);

#endif
