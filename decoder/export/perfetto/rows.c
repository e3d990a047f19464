#include "decoder/export/perfetto/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/dumps/track_descriptor.pb-c.h"
#include "decoder/reader/timeline/timeline.h"
#include "schema/checksum.h"

enum {
    /* Perfetto gives up at about 100 ancestors. */
    DEPTH_MAX = 80,
    LABEL_SIZE = 256,
    MERGE_BY_KEY = 3,
};

/* A track whose row is being made, and the one that asked for it as its parent. */
struct descendant {
    const struct track *track;
    const struct descendant *child;
    uint32_t depth;
};

bool rows_init(struct rows *rows, struct tracks *tracks, const struct trace *trace)
{
    *rows = (struct rows){.tracks = tracks, .by_identity.value_size = sizeof(struct row)};
    return hosts_init(&rows->hosts, trace);
}

void rows_release(struct rows *rows)
{
    hosts_release(&rows->hosts);
    table_release(&rows->by_identity);
    table_release(&rows->taken_uuids);
    free(rows->by_track.items);
}

static bool is_own(const struct track *track)
{
    return track->kind == TRACK_THREAD || track->kind == TRACK_PROCESS;
}

/* The track's own uuid where that is free, since raw protobuf fields may refer to it. 0 for want of memory.
 */
static uint64_t claim_uuid(struct rows *rows, const struct track *track, uint64_t wanted)
{
    uint64_t seed[] = {track->process->identity.ring_id, table_count(&rows->by_identity), 0};
    for (uint64_t uuid = wanted;; uuid = ut_hash(seed, sizeof seed), seed[2]++) {
        if (uuid == 0 || table_find(&rows->taken_uuids, &uuid, sizeof uuid) != TABLE_NONE)
            continue;
        return table_add(&rows->taken_uuids, &uuid, sizeof uuid) == TABLE_NONE ? 0 : uuid;
    }
}

static struct row *add_row(struct rows *rows, const struct track *track, bool is_counter, struct row *parent)
{
    /* Below a root, the parent tells processes and hosts apart. */
    const uint32_t process = track->process->number;
    const uint64_t key[] = {
        parent ? parent->uuid : 0,
        is_own(track) ? process : rows->hosts.of_process.items[process]->number,
        (uint64_t)track->kind << 1 | is_counter,
        track->uuid,
        (uint64_t)track->pid << 32 | track->tid,
    };
    struct row *row = table_put(&rows->by_identity, key, sizeof key);
    if (row && row->uuid == 0) {
        *row = (struct row){parent ? parent->depth + 1 : 0, claim_uuid(rows, track, track->uuid), track,
                            parent, .is_counter = is_counter};
        row->group = row->uuid;
        if (is_counter != (track->kind == TRACK_COUNTER))
            row->name = is_own(track) ? "counter" : *track->name ? track->name : "(unnamed)";
    } else if (row && !row->track->descriptor) {
        row->track = track;
    }
    return row && row->uuid != 0 ? row : NULL;
}

struct row *rows_sibling(struct rows *rows, struct row *row, const char *name, uint32_t sibling)
{
    const bool is_beside = !name && (row->track->kind == TRACK_PLAIN || row->track->kind == TRACK_STATE);
    name = name ? name : !is_beside ? "(overlapping)" : *row->track->name ? row->track->name : "(unnamed)";
    const uint64_t key[] = {row->uuid, (uintptr_t)name, sibling};
    struct row *other = table_put(&rows->by_identity, key, sizeof key);
    if (other && other->uuid == 0)
        *other = (struct row){row->depth, claim_uuid(rows, row->track, 0),
                              row->track, is_beside ? row->parent : row,
                              name,       .group = is_beside ? row->uuid : ut_hash(name, strlen(name))};
    return other && other->uuid != 0 ? other : NULL;
}

static bool would_loop(const struct descendant *descendant, const struct track *parent)
{
    for (; descendant; descendant = descendant->child)
        if (descendant->track == parent)
            return true;
    return false;
}

static struct row *find(struct rows *rows, const struct track *track, bool is_counter,
                        const struct descendant *child)
{
    const size_t slot = 2 * (size_t)track->number + is_counter;
    while (rows->by_track.count <= slot)
        if (!ARRAY_PUSH(&rows->by_track, NULL))
            return NULL;
    if (rows->by_track.items[slot])
        return rows->by_track.items[slot];

    /* Counter values on a track for slices get a counter beneath it. */
    const bool is_stand_in = is_counter && track->kind != TRACK_COUNTER;
    const struct track *parent_track = is_stand_in ? track : tracks_parent(rows->tracks, track);
    const struct descendant self = {is_stand_in ? NULL : track, child, child ? child->depth + 1 : 0};
    struct row *parent = NULL;
    if (parent_track &&
        (is_own(parent_track) || (self.depth < DEPTH_MAX && !would_loop(&self, parent_track)))) {
        parent = find(rows, parent_track, parent_track->kind == TRACK_COUNTER, &self);
        if (!parent)
            return NULL;
        if (parent->depth >= DEPTH_MAX)
            parent = parent->parent;
    }
    struct row *row = rows->tracks->out_of_memory ? NULL : add_row(rows, track, is_counter, parent);
    return rows->by_track.items[slot] = row;
}

struct row *rows_find(struct rows *rows, const struct track *track, bool is_counter)
{
    return track ? find(rows, track, is_counter, NULL) : NULL;
}

static ProtobufCBinaryData binary(const char *string)
{
    return (ProtobufCBinaryData){strlen(string), (uint8_t *)string};
}

static void write_descriptor(struct packets *packets, const struct row *row,
                             Perfetto__TrackDescriptor message)
{
    message.has_uuid = true;
    message.uuid = row->uuid;
    message.has_parent_uuid = row->parent != NULL;
    message.parent_uuid = row->parent ? row->parent->uuid : 0;
    Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;
    if (message.counter)
        counter = *message.counter;
    counter.has_is_incremental = false; /* The timeline has summed them. */
    message.counter = row->is_counter ? &counter : NULL;
    /* Left to itself, Perfetto merges tracks that have one name and one parent. */
    if (!message.has_sibling_merge_behavior && !message.counter && !message.process && !message.thread) {
        message.has_sibling_merge_behavior = message.has_sibling_merge_key_int = true;
        message.sibling_merge_behavior = MERGE_BY_KEY;
        message.sibling_merge_key_int = row->group;
    }
    message.has_state = false; /* States are exported as slices, which every version of Perfetto reads. */
    packet_write_descriptor(packets, &message.base);
}

/* Such as "trainer rank 3 on n17 (pid 4711)", with only the parts that say something. */
static void label_process(char label[LABEL_SIZE], const struct hosts *hosts,
                          const struct trace_process *process, uint32_t id)
{
    int length = snprintf(label, LABEL_SIZE, "%s", process->identity.name);
    if (process->rank != TRACE_NO_RANK)
        length += snprintf(label + length, LABEL_SIZE - (size_t)length, " rank %" PRId64, process->rank);
    if (table_count(&hosts->by_boot) > 1)
        length += snprintf(label + length, LABEL_SIZE - (size_t)length, " on %s", process->identity.host);
    if (id != process->identity.pid)
        snprintf(label + length, LABEL_SIZE - (size_t)length, " (pid %" PRIu32 ")", process->identity.pid);
}

static bool describe_own(struct rows *rows, const struct row *row, struct packets *packets)
{
    const struct track *track = row->track;
    const struct trace_process *process = track->process;
    const struct host_thread *first = hosts_thread(&rows->hosts, process, process->identity.pid);
    const struct host_thread *self =
        track->kind == TRACK_THREAD ? hosts_thread(&rows->hosts, process, track->tid) : first;
    if (!first || !self)
        return false;

    char label[LABEL_SIZE];
    Perfetto__TrackDescriptor message = PERFETTO__TRACK_DESCRIPTOR__INIT;
    Perfetto__ProcessDescriptor as_process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
    Perfetto__ThreadDescriptor as_thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
    ProtobufCBinaryData command = binary(process->identity.command);
    if (track->kind == TRACK_PROCESS) {
        label_process(label, &rows->hosts, process, first->id);
        as_process.has_pid = as_process.has_process_name = true;
        as_process.pid = (int32_t)first->id;
        as_process.process_name = binary(label);
        as_process.n_cmdline = command.len > 0;
        as_process.cmdline = &command;
        message.process = &as_process;
    } else {
        const int length = snprintf(label, sizeof label, "%s", self->name ? self->name : "");
        if (self->id != track->tid)
            snprintf(label + length, sizeof label - (size_t)length, " (tid %" PRIu32 ")", track->tid);
        as_thread.has_pid = as_thread.has_tid = true;
        as_thread.pid = (int32_t)first->id;
        as_thread.tid = self->id;
        as_thread.has_thread_name = label[0] != '\0';
        as_thread.thread_name = binary(label);
        message.thread = &as_thread;
    }
    write_descriptor(packets, row, message);
    return true;
}

static bool describe(struct rows *rows, const struct row *row, struct packets *packets)
{
    const struct track *track = row->track;
    if (is_own(track) && !row->name)
        return describe_own(rows, row, packets);
    const bool is_described = track->descriptor && !row->name;
    Perfetto__TrackDescriptor *given = perfetto__track_descriptor__unpack(
        NULL, is_described ? track->descriptor_size : 0, track->descriptor);
    if (!given)
        return false;
    Perfetto__TrackDescriptor message = *given;
    char label[LABEL_SIZE];
    snprintf(label, sizeof label, "%.200s" PARTIAL_SUM_SUFFIX, track->name);
    if (!is_described || row->is_partial_sum) {
        message.has_name = true;
        message.has_static_name = false;
        message.name = binary(row->is_partial_sum ? label : row->name ? row->name : "(unnamed)");
    }
    write_descriptor(packets, row, message);
    perfetto__track_descriptor__free_unpacked(given, NULL);
    return true;
}

bool rows_describe(struct rows *rows, struct row *row, struct packets *packets)
{
    if (!row || row->is_described)
        return true;
    row->is_described = true;
    return rows_describe(rows, row->parent, packets) && describe(rows, row, packets);
}
