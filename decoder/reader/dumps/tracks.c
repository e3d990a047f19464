#include "decoder/reader/dumps/tracks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/dumps/track_descriptor.pb-c.h"
#include "schema/checksum.h"
#include "schema/track_event_format.h"

enum {
    /* A process has one uuid for itself and one for each ancestor that it was forked from. */
    PROCESS_UUIDS_MAX = 64,
    ID_BITS = 53, /* With more, a uuid was not made from a name and an id. */
    TID_LIMIT = UT_ORIGIN_TID_MASK + 1,
};

struct process_tracks {
    uint64_t uuids[PROCESS_UUIDS_MAX];
    uint64_t uuid_count; /* Past the limit, the oldest are replaced. */
};

void tracks_init(struct tracks *tracks)
{
    *tracks = (struct tracks){
        .by_identity.value_size = sizeof(struct track),
        .by_uuid.value_size = sizeof(struct track *),
        .by_entry.value_size = sizeof(struct track *),
        .by_bytes.value_size = sizeof(struct track *),
    };
}

void tracks_release(struct tracks *tracks)
{
    table_release(&tracks->by_identity);
    table_release(&tracks->by_uuid);
    table_release(&tracks->by_entry);
    table_release(&tracks->by_bytes);
    table_release(&tracks->names);
    for (size_t index = 0; index < tracks->processes.count; index++)
        free(tracks->processes.items[index]);
    free(tracks->processes.items);
}

static void *no_memory(struct tracks *tracks)
{
    tracks->out_of_memory = true;
    return NULL;
}

/* A lasting copy, with a NUL after it. */
static const void *keep(struct tracks *tracks, const void *bytes, size_t size, uint32_t *number)
{
    *number = table_add(&tracks->names, bytes, size);
    return *number == TABLE_NONE ? no_memory(tracks) : table_key(&tracks->names, *number, NULL);
}

/* Of two descriptions of one track the first counts, as in Perfetto. */
static const struct track *add(struct tracks *tracks, const struct track *wanted)
{
    const uint64_t key[] = {(uint64_t)wanted->process->number << 32 | wanted->kind, wanted->uuid,
                            wanted->parent_uuid, (uint64_t)wanted->pid << 32 | wanted->tid};
    const uint32_t number = table_add(&tracks->by_identity, key, sizeof key);
    if (number == TABLE_NONE)
        return no_memory(tracks);
    struct track *track = table_value(&tracks->by_identity, number);
    if (!track->process || (!track->descriptor && wanted->descriptor)) {
        *track = *wanted;
        track->number = number;
    }
    return track;
}

const struct track *tracks_thread(struct tracks *tracks, const struct trace_process *process, uint32_t tid)
{
    const struct track *last = tracks->last_thread;
    if (!last || last->process != process || last->tid != tid)
        tracks->last_thread = add(
            tracks, &(struct track){.kind = TRACK_THREAD, .process = process, .tid = tid, .name = "thread"});
    return tracks->last_thread;
}

const struct track *tracks_process(struct tracks *tracks, const struct trace_process *process)
{
    return add(tracks, &(struct track){.kind = TRACK_PROCESS, .process = process, .name = "process"});
}

/* The tid that `uuid` stands for: 0 for the process itself, TID_LIMIT for neither. */
static uint32_t tid_of(const struct process_tracks *known, uint64_t uuid)
{
    for (size_t index = 0; index < known->uuid_count && index < PROCESS_UUIDS_MAX; index++)
        if ((uuid ^ known->uuids[index]) < TID_LIMIT)
            return (uint32_t)(uuid ^ known->uuids[index]);
    return TID_LIMIT;
}

static const struct track *own_track(struct tracks *tracks, const struct trace_process *process, uint32_t tid)
{
    return tid == 0 ? tracks_process(tracks, process) : tracks_thread(tracks, process, tid);
}

static ProtobufCBinaryData classify(const Perfetto__TrackDescriptor *message, struct track *track)
{
    const ProtobufCBinaryData name = message->has_name ? message->name : message->static_name;
    track->parent_uuid = message->parent_uuid;
    if (message->thread) {
        track->kind = TRACK_OTHER_THREAD;
        track->pid = (uint32_t)message->thread->pid;
        track->tid = (uint32_t)message->thread->tid;
        return name.len > 0 ? name : message->thread->thread_name;
    }
    if (message->process) {
        track->kind = TRACK_OTHER_PROCESS;
        track->pid = (uint32_t)message->process->pid;
        return name.len > 0 ? name : message->process->process_name;
    }
    track->is_incremental = message->counter && message->counter->is_incremental;
    track->kind = message->counter ? TRACK_COUNTER : message->has_state ? TRACK_STATE : TRACK_PLAIN;
    return name;
}

/* A named track's uuid is its parent's, the FNV-1a hash of its name, and its id, joined by xor. */
static void find_id(struct track *track, bool is_at_top)
{
    uint64_t id = UINT64_C(14695981039346656037);
    for (const char *next = track->name; *next; next++)
        id = (id ^ (uint8_t)*next) * UINT64_C(1099511628211);
    id ^= track->uuid ^ track->parent_uuid;
    const bool is_named = id >> ID_BITS == 0;
    const uint64_t both[] = {track->uuid, track->parent_uuid};
    track->given_id = is_named ? id : 0;
    track->id = is_named && is_at_top         ? id
                : track->uuid >> ID_BITS == 0 ? track->uuid
                                              : ut_hash(both, sizeof both) >> (64 - ID_BITS);
}

static const struct track *describe(struct tracks *tracks, const struct process_tracks *known,
                                    struct track *wanted)
{
    errno = 0;
    Perfetto__TrackDescriptor *message =
        perfetto__track_descriptor__unpack(NULL, wanted->descriptor_size, wanted->descriptor);
    if (!message && errno == ENOMEM)
        return no_memory(tracks);
    wanted->kind = TRACK_PLAIN;
    wanted->name = "";
    if (message) {
        const ProtobufCBinaryData name = classify(message, wanted);
        uint32_t number;
        wanted->name = keep(tracks, name.data, name.len, &number);
        perfetto__track_descriptor__free_unpacked(message, NULL);
    } else {
        wanted->descriptor = NULL;
        wanted->descriptor_size = 0;
    }
    const uint64_t key[] = {wanted->process->number, wanted->uuid};
    const struct track **first = table_put(&tracks->by_uuid, key, sizeof key);
    if (!wanted->name || !first)
        return no_memory(tracks);

    find_id(wanted, wanted->parent_uuid == 0 || tid_of(known, wanted->parent_uuid) == 0);
    const uint32_t tid = tid_of(known, wanted->uuid);
    if (wanted->kind == (tid == 0 ? TRACK_OTHER_PROCESS : TRACK_OTHER_THREAD) && tid < TID_LIMIT)
        return own_track(tracks, wanted->process, tid);
    /* A bare uuid refers to whatever has it. */
    if (wanted->descriptor_size == 0 && (*first || tid < TID_LIMIT))
        return *first ? *first : own_track(tracks, wanted->process, tid);
    const struct track *track = add(tracks, wanted);
    if (!*first)
        *first = track;
    return track;
}

/* `bytes` last as long as the tracks do. */
static const struct track *parse(struct tracks *tracks, struct process_tracks *known,
                                 const struct trace_process *process, const uint8_t *bytes, uint32_t size)
{
    if (size < UT_TRACK_HEADER_SIZE)
        return NULL;
    struct track wanted = {.process = process,
                           .descriptor = bytes + UT_TRACK_HEADER_SIZE,
                           .descriptor_size = size - UT_TRACK_HEADER_SIZE};
    memcpy(&wanted.uuid, bytes, sizeof wanted.uuid);
    switch (bytes[sizeof wanted.uuid]) {
    case UT_TRACK_PROCESS:
        if (tid_of(known, wanted.uuid) != 0)
            known->uuids[known->uuid_count++ % PROCESS_UUIDS_MAX] = wanted.uuid;
        return tracks_process(tracks, process);
    case UT_TRACK_DESCRIBED:
        return describe(tracks, known, &wanted);
    default:
        return NULL;
    }
}

static bool load_catalog(struct tracks *tracks, struct process_tracks *known,
                         const struct trace_process *process)
{
    for (size_t index = 0; index < process->entries.count; index++) {
        const struct trace_entry *entry = &process->entries.items[index];
        if (entry->kind != UT_ENTRY_TRACK)
            continue;
        const uint32_t key[] = {process->number, entry->id};
        const struct track **slot = table_put(&tracks->by_entry, key, sizeof key);
        if (!slot)
            return false;
        *slot = parse(tracks, known, process, entry->body, entry->size);
    }
    return !tracks->out_of_memory;
}

/* Reads the process's catalog on first use. */
static struct process_tracks *known_of(struct tracks *tracks, const struct trace_process *process)
{
    while (tracks->processes.count <= process->number)
        if (!ARRAY_PUSH(&tracks->processes, NULL))
            return no_memory(tracks);
    struct process_tracks **known = &tracks->processes.items[process->number];
    if (!*known) {
        *known = calloc(1, sizeof **known);
        if (!*known || !load_catalog(tracks, *known, process))
            return no_memory(tracks);
    }
    return *known;
}

const struct track *tracks_by_id(struct tracks *tracks, const struct trace_process *process, uint32_t id)
{
    if (!known_of(tracks, process))
        return NULL;
    const uint32_t key[] = {process->number, id};
    const struct track *const *slot = table_get(&tracks->by_entry, key, sizeof key);
    return slot ? *slot : NULL;
}

const struct track *tracks_inline(struct tracks *tracks, const struct trace_process *process,
                                  const uint8_t *bytes, uint32_t size)
{
    struct process_tracks *known = known_of(tracks, process);
    uint32_t key[] = {process->number, 0};
    const uint8_t *kept = keep(tracks, bytes, size, &key[1]);
    const struct track **slot = table_put(&tracks->by_bytes, key, sizeof key);
    if (!known || !kept || !slot)
        return no_memory(tracks);
    if (!*slot)
        *slot = parse(tracks, known, process, kept, size);
    return *slot;
}

static bool is_own_thread(const struct trace_process *process, uint32_t tid)
{
    for (size_t index = 0; index < process->lanes.count; index++) {
        if (process->lanes.items[index]->info.tid == tid)
            return true;
    }
    return tid == 0;
}

const struct track *tracks_parent(struct tracks *tracks, const struct track *track)
{
    if (track->kind == TRACK_THREAD)
        return tracks_process(tracks, track->process);
    const struct process_tracks *known = known_of(tracks, track->process);
    if (track->parent_uuid == 0 || !known)
        return NULL;

    /*
     * Uuids are made by xor, so a described track can have the uuid of a thread: of a real one, if it repeats
     * its parent's name, or of one that never was, if it has a small id.
     */
    const uint32_t tid = tid_of(known, track->parent_uuid);
    const uint64_t key[] = {track->process->number, track->parent_uuid};
    const struct track *const *described = table_get(&tracks->by_uuid, key, sizeof key);
    if (described && *described && !(tid < TID_LIMIT && is_own_thread(track->process, tid)))
        return *described;
    if (tid < TID_LIMIT)
        return own_track(tracks, track->process, tid);
    return add(tracks,
               &(struct track){
                   .kind = TRACK_PLAIN, .process = track->process, .uuid = track->parent_uuid, .name = ""});
}

const char *tracks_label(struct tracks *tracks, const struct track *track)
{
    if (track->given_id == 0)
        return track->name;
    char label[UT_LAYOUT_TEXT_MAX + 32];
    const int size =
        snprintf(label, sizeof label, "%.*s[%" PRIu64 "]", UT_LAYOUT_TEXT_MAX, track->name, track->given_id);
    const char *kept = keep(tracks, label, (size_t)size, &(uint32_t){0});
    return kept ? kept : track->name;
}
