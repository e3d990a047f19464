/* Builds Perfetto's TracePackets one at a time, and writes them out. */
#ifndef UTRACE_EXPORT_PERFETTO_PACKET_H
#define UTRACE_EXPORT_PERFETTO_PACKET_H

#include "decoder/export/protobuf_writer.h"
#include "decoder/reader/dumps/track_event.h"
#include "decoder/support/output.h"

/* Field numbers of TrackEvent and DebugAnnotation. */
enum {
    EVENT_ARGUMENT = 4,
    ARGUMENT_NAME = 10,
    ARGUMENT_MEMBER = 11,
    ARGUMENT_ELEMENT = 12,
};

/* Set `output` and zero the rest. Want of memory sticks in `writer.failed`. */
struct packets {
    struct output *output;
    struct pb_writer writer;
    size_t packet_start;
    size_t event_start;
    struct table interned; /* Strings that have an id, by table and text. */
    ARRAY_OF(uint8_t) key;
    ARRAY_OF(uint32_t) new_interned;
    uint64_t cut_events;
};

void packets_release(struct packets *packets);

/* The first packet. All times are on a boot clock that read `boot_ns` at the Unix time `real_ns`. */
void packets_start(struct packets *packets, int64_t boot_ns, int64_t real_ns);

/* Room for an encoded TrackDescriptor, or null. Fill it, then call packet_finish. */
uint8_t *packet_start_descriptor(struct packets *packets, size_t size);
void packet_finish(struct packets *packets);

/* The packet_add functions go between these two. */
void packet_start_event(struct packets *packets, enum ut_event_type type, uint64_t track_uuid,
                        int64_t time_ns);
void packet_finish_event(struct packets *packets);

void packet_add_title(struct packets *packets, struct track_text category, struct track_text name);
void packet_add_counter_value(struct packets *packets, const struct track_value *value);
void packet_add_argument(struct packets *packets, struct track_text name, const struct track_value *value);

/* The value of a DebugAnnotation that the caller has opened. */
void packet_add_value(struct packets *packets, const struct track_value *value);

/* All of the event but its type, track, time, title and counter value. It comes last. */
void packet_add_extras(struct packets *packets, const struct track_event *event);

/* Whether the event takes no more arguments. A small record can name a great deal of catalog text. */
static inline bool packet_is_full(const struct packets *packets)
{
    return packets->writer.bytes.count > (size_t)4 << 20;
}

static inline struct track_text text_of_string(const char *string)
{
    return (struct track_text){string, (uint32_t)strlen(string)};
}

static inline void packet_add_number(struct packets *packets, const char *name, enum track_value_type type,
                                     uint64_t number)
{
    packet_add_argument(packets, text_of_string(name),
                        &(struct track_value){.type = type, .as_uint = number});
}

static inline void packet_add_text(struct packets *packets, const char *name, struct track_text text)
{
    packet_add_argument(packets, text_of_string(name),
                        &(struct track_value){.type = TRACK_VALUE_STRING, .as_string = text});
}

/* An event of the exporter's own, in the category `utrace`. */
static inline void packet_start_note(struct packets *packets, enum ut_event_type type, uint64_t track_uuid,
                                     int64_t time_ns, const char *name)
{
    packet_start_event(packets, type, track_uuid, time_ns);
    packet_add_title(packets, text_of_string("utrace"), text_of_string(name));
}

#endif
