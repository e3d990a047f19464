/* Takes apart the records that change a thread's name or a process's maps. */
#ifndef UTRACE_READER_PERF_CHANGES_H
#define UTRACE_READER_PERF_CHANGES_H

#include "decoder/reader/perf/address_space.h"
#include "decoder/reader/perf/records.h"

enum perf_change_kind {
    CHANGE_NONE,
    CHANGE_NAME,
    CHANGE_FORK,
    CHANGE_USER_MAP,
    CHANGE_KERNEL_MAP,
};

struct perf_change {
    enum perf_change_kind kind;
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
    uint64_t number; /* The record's. */
    union {
        const char *name;
        struct perf_map map;
        struct {
            uint32_t parent_pid;
            uint32_t parent_tid;
            bool inherits_maps;
        } fork;
    };
};

typedef ARRAY_OF(struct perf_change) perf_changes;

/* An MMAP or MMAP2 record as it stands. */
struct perf_mapping {
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    uint64_t inode;
    uint32_t protection;
    struct cursor build_id;
    struct cursor path; /* `overrun` if the record is too short. */
};

struct perf_mapping perf_mapping_parse(const struct perf_record *record);

/*
 * Of an MMAP, MMAP2, COMM, FORK or KSYMBOL record, whose `body` it uses up. It also notes the modules and the
 * kernel's image in the recording.
 */
struct perf_change perf_change_parse(struct perf_recording *recording, const struct perf_record *record,
                                     struct cursor *body);

#endif
