#include "runtime/adapters/perfetto/track_items.h"

#include "runtime/adapters/perfetto/extras.h"
#include "runtime/adapters/perfetto/proto_fields.h"
#include "runtime/adapters/perfetto/recording.h"

enum {
    STEPS_MAX = 64,
    RELEASE_WITH_ORDERING = 57,
    MERGE_BY_KEY = 3,
};

/* More field numbers of Perfetto's TrackDescriptor. */
enum {
    TRACK_CHILD_ORDERING = 11,
    TRACK_RANK = 12,
    TRACK_MERGE_BEHAVIOR = 15,
    TRACK_MERGE_KEY = 16,
    TRACK_MERGE_KEY_INT = 17,
};

/* A track is first written inline, and then exchanged for its catalog id if it has one. */
struct open_track {
    uint64_t uuid;
    uint32_t head_at;
    bool fits;
};

static struct open_track open_track(struct encoder *encoder, uint64_t uuid, enum ut_track_role role)
{
    const uint32_t head_at = encoder->size;
    uint8_t *to = encoder_reserve(encoder, sizeof(uint32_t) + UT_TRACK_HEADER_SIZE);
    if (to) {
        to = mempcpy(to + sizeof(uint32_t), &uuid, sizeof uuid);
        *to++ = (uint8_t)role;
        encoder_commit(encoder, to);
    }
    return (struct open_track){uuid, head_at, to != NULL};
}

/* Returns its entry, or null. An ancestor that is in the catalog needs no item. */
static struct interned *close_track(struct encoder *encoder, struct open_track track, bool is_last)
{
    if (!track.fits) {
        encoder->size = track.head_at;
        return NULL;
    }
    uint8_t *head = encoder->bytes + track.head_at;
    const uint8_t *bytes = head + sizeof(uint32_t);
    const uint32_t size = (uint32_t)(encoder->bytes + encoder->size - bytes);
    struct interned *known = intern_track(track.uuid, bytes, size);
    if (known)
        encoder_commit(encoder, is_last ? put_head(head, UT_ITEM_TRACK, known->id) : head);
    else
        put_head(head, (is_last ? UT_ITEM_TRACK : UT_ITEM_ANCESTOR) | UT_ITEM_INLINE, size);
    return known;
}

/* Each of these returns the track's uuid. */
static uint64_t encode_registered(struct encoder *encoder, const struct PerfettoTeRegisteredTrackImpl *impl,
                                  bool is_last)
{
    if (!impl) {
        encoder->trimmed = true;
        return 0;
    }
    const struct open_track track = open_track(encoder, impl->uuid, UT_TRACK_DESCRIBED);
    uint8_t *to = impl->descriptor ? encoder_reserve(encoder, impl->descriptor_size) : NULL;
    if (to)
        encoder_commit(encoder, mempcpy(to, impl->descriptor, impl->descriptor_size));
    else
        encoder->trimmed |= impl->descriptor_size > 0;
    close_track(encoder, track, is_last);
    return impl->uuid;
}

static void encode_ordering(struct encoder *encoder, const struct PerfettoTeHlNestedTrackNamed *step)
{
    if (step->sibling_order_rank != 0)
        encode_varint_field(encoder, TRACK_RANK, (uint64_t)(int64_t)step->sibling_order_rank);
    if (step->child_ordering != 0)
        encode_varint_field(encoder, TRACK_CHILD_ORDERING, step->child_ordering);
    if (step->sibling_merge_behavior != 0)
        encode_varint_field(encoder, TRACK_MERGE_BEHAVIOR, step->sibling_merge_behavior);
    if (step->sibling_merge_behavior == MERGE_BY_KEY && step->sibling_merge_key)
        encode_string_field(encoder, TRACK_MERGE_KEY, step->sibling_merge_key, NAME_SIZE_MAX);
    else if (step->sibling_merge_behavior == MERGE_BY_KEY)
        encode_varint_field(encoder, TRACK_MERGE_KEY_INT, step->sibling_merge_key_int);
}

static struct open_track open_named(struct encoder *encoder, const char *name, uint64_t id, uint64_t parent)
{
    const struct open_track track =
        open_track(encoder, parent ^ UtraceNameHash_(name) ^ id, UT_TRACK_DESCRIBED);
    if (parent != 0)
        encode_varint_field(encoder, TRACK_PARENT, parent);
    encode_string_field(encoder, TRACK_NAME, name, NAME_SIZE_MAX);
    return track;
}

static uint64_t encode_step(struct encoder *encoder, const struct PerfettoTeHlNestedTrack *step,
                            uint64_t parent, bool is_last)
{
    const uint64_t process = perfetto_te_process_track_uuid;
    struct open_track track;
    switch (step->type) {
    case PERFETTO_TE_HL_NESTED_TRACK_TYPE_NAMED: {
        const struct PerfettoTeHlNestedTrackNamed *named = (const void *)step;
        track = open_named(encoder, named->name, named->id, parent);
        if (recording.headers_release >= RELEASE_WITH_ORDERING)
            encode_ordering(encoder, named);
        break;
    }
    case PERFETTO_TE_HL_NESTED_TRACK_TYPE_PROTO: {
        const struct PerfettoTeHlNestedTrackProto *proto = (const void *)step;
        track = open_track(encoder, parent ^ proto->id, UT_TRACK_DESCRIBED);
        encode_varint_field(encoder, TRACK_PARENT, parent);
        encode_track_fields(encoder, proto->fields);
        break;
    }
    case PERFETTO_TE_HL_NESTED_TRACK_TYPE_REGISTERED:
        return encode_registered(encoder, ((const struct PerfettoTeHlNestedTrackRegistered *)step)->track,
                                 is_last);
    case PERFETTO_TE_HL_NESTED_TRACK_TYPE_THREAD:
        /* An event with no track item is on its thread's track, so only a parent needs the uuid. */
        return is_last ? 0 : process ^ (uint64_t)PerfettoGetThreadIdImpl();
    default:
        track = open_track(encoder, process, UT_TRACK_PROCESS);
    }
    close_track(encoder, track, is_last);
    return track.uuid;
}

static bool is_known_step(const struct PerfettoTeHlNestedTrack *step)
{
    return step->type >= PERFETTO_TE_HL_NESTED_TRACK_TYPE_NAMED &&
           step->type <= PERFETTO_TE_HL_NESTED_TRACK_TYPE_PROCESS;
}

static void encode_path(struct encoder *encoder, struct PerfettoTeHlNestedTrack *const *steps)
{
    const struct PerfettoTeHlNestedTrack *held = NULL;
    uint64_t parent = 0;
    size_t count = 0;
    for (; steps && steps[count] && count < STEPS_MAX; count++) {
        if (!is_known_step(steps[count])) {
            encoder->trimmed = true;
            continue;
        }
        if (held)
            parent = encode_step(encoder, held, parent, false);
        held = steps[count];
    }
    if (held)
        encode_step(encoder, held, parent, true);
    encoder->trimmed |= !held || steps[count];
}

/* Readers need the process's uuid to tell which tracks lie under it and under its threads. */
static void list_process(struct encoder *encoder)
{
    const struct open_track track = open_track(encoder, perfetto_te_process_track_uuid, UT_TRACK_PROCESS);
    /* Pairs with recording_process_is_listed: the catalog's entry comes before any event that relies on it.
     */
    if (close_track(encoder, track, false))
        __atomic_store_n(&recording.process_is_listed, true, __ATOMIC_RELEASE);
}

void encode_track(struct encoder *encoder, const struct PerfettoTeHlExtra *extra)
{
    if (!recording_process_is_listed())
        list_process(encoder);
    if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_REGISTERED_TRACK) {
        encode_registered(encoder, ((const struct PerfettoTeHlExtraRegisteredTrack *)extra)->track, true);
    } else if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_NAMED_TRACK) {
        const struct PerfettoTeHlExtraNamedTrack *named = (const void *)extra;
        struct interned *known =
            close_track(encoder, open_named(encoder, named->name, named->id, named->parent_uuid), true);
        if (known && !encoder->trimmed)
            __atomic_store_n(&known->note, ~named->parent_uuid, __ATOMIC_RELAXED);
    } else if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_PROTO_TRACK) {
        const struct PerfettoTeHlExtraProtoTrack *proto = (const void *)extra;
        const struct open_track track = open_track(encoder, proto->uuid, UT_TRACK_DESCRIBED);
        encode_track_fields(encoder, proto->fields);
        struct interned *known = close_track(encoder, track, true);
        uint64_t parent;
        const char *name = known && !encoder->trimmed ? plain_counter_name(proto, &parent) : NULL;
        if (name) {
            __atomic_store_n(&known->title_size, (uint16_t)strlen(name), __ATOMIC_RELAXED);
            __atomic_store_n(&known->note, ~parent, __ATOMIC_RELAXED);
        }
    } else {
        encode_path(encoder, ((const struct PerfettoTeHlExtraNestedTracks *)extra)->tracks);
    }
}
