/* The tracks that track events lie on, gathered from catalogs and from the events themselves. */
#ifndef UTRACE_READER_DUMPS_TRACKS_H
#define UTRACE_READER_DUMPS_TRACKS_H

#include "decoder/reader/dumps/trace.h"

enum track_kind {
    TRACK_THREAD,  /* A thread of the recording process. */
    TRACK_PROCESS, /* The recording process. */
    TRACK_PLAIN,
    TRACK_COUNTER,
    TRACK_STATE,
    /* What the program itself describes as a thread or a process, such as a device. */
    TRACK_OTHER_THREAD,
    TRACK_OTHER_PROCESS,
};

/* One track as one process knows it. Two that only share a uuid by collision are two tracks. */
struct track {
    uint32_t number; /* Counts from 0 through all processes, for arrays of per-track state. */
    enum track_kind kind;
    const struct trace_process *process;
    uint64_t uuid;        /* 0 for TRACK_THREAD and TRACK_PROCESS. */
    uint64_t parent_uuid; /* 0 for none. */
    uint32_t tid;         /* Of a thread. */
    uint32_t pid;         /* Of TRACK_OTHER_*. */
    /* Recorded text that ends in a NUL. "thread" or "process" for those kinds, and "" if it has none. */
    const char *name;
    const uint8_t *descriptor; /* Perfetto's TrackDescriptor, well formed, or null. */
    uint32_t descriptor_size;
    uint64_t given_id;   /* What the program gave a named track beside its name; else 0. */
    uint64_t id;         /* Tells it from the namesakes in its process, and fits a double. */
    bool is_incremental; /* A counter whose values are to be summed. */
};

/* Initialise with tracks_init. The members are private. Tracks live, unmoved, until tracks_release. */
struct tracks {
    struct table by_identity;
    struct table by_uuid;
    struct table by_entry;
    struct table by_bytes;
    struct table names;
    ARRAY_OF(struct process_tracks *) processes;
    const struct track *last_thread;
    bool out_of_memory;
};

void tracks_init(struct tracks *tracks);
void tracks_release(struct tracks *tracks);

/* All of these give null for want of memory, which sets `out_of_memory`. */
const struct track *tracks_thread(struct tracks *tracks, const struct trace_process *process, uint32_t tid);
const struct track *tracks_process(struct tracks *tracks, const struct trace_process *process);

/* A track as a record holds it: by catalog id, or inline. Also null if it is absent or malformed. */
const struct track *tracks_by_id(struct tracks *tracks, const struct trace_process *process, uint32_t id);
const struct track *tracks_inline(struct tracks *tracks, const struct trace_process *process,
                                  const uint8_t *bytes, uint32_t size);

/*
 * Null for a root. A parent that nothing has described so far is made up, with no name. Parents can form a
 * loop.
 */
const struct track *tracks_parent(struct tracks *tracks, const struct track *track);

/* Its name, or where it has an id other than 0, the two: "stream[1]". */
const char *tracks_label(struct tracks *tracks, const struct track *track);

/* By number, of those found so far. Null past the last. */
static inline const struct track *tracks_at(const struct tracks *tracks, uint32_t number)
{
    return number < table_count(&tracks->by_identity) ? table_value(&tracks->by_identity, number) : NULL;
}

#endif
