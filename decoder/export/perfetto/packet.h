/* Builds Perfetto's TracePackets one at a time, and writes them out. */
#ifndef UTRACE_EXPORT_PERFETTO_PACKET_H
#define UTRACE_EXPORT_PERFETTO_PACKET_H

#include <protobuf-c/protobuf-c.h>

#include "decoder/export/protobuf_writer.h"
#include "decoder/reader/query/record_view.h"
#include "decoder/support/output.h"

/* Set `output` and zero the rest. Want of memory sticks in `writer.failed`. */
struct packets {
    struct output *output;
    struct pb_writer writer;
    int64_t event_ns;      /* Of the event that is being built. */
    struct table interned; /* Strings that have an id, by table and text. */
    ARRAY_OF(uint8_t) key;
    ARRAY_OF(uint32_t) new_interned;
    struct table plans; /* By type and reading. */
    const struct argument_plan *last_plan;
    uint64_t cut_events;
};

void packets_release(struct packets *packets);

/* The first packet. All times are on a boot clock that read `boot_ns` at the Unix time `real_ns`. */
void packets_start(struct packets *packets, int64_t boot_ns, int64_t real_ns);

void packet_write_descriptor(struct packets *packets, const ProtobufCMessage *descriptor);

/* The packet_add functions go between these two. */
void packet_start_event(struct packets *packets, enum ut_event_type type, uint64_t track_uuid,
                        int64_t time_ns);
void packet_finish_event(struct packets *packets);

void packet_add_title(struct packets *packets, struct text category, struct text name);
void packet_add_counter_value(struct packets *packets, const struct value *value);
void packet_add_argument(struct packets *packets, struct text name, const struct value *value);

/* The fields of a record that is no track event. */
void packet_add_record(struct packets *packets, const struct record_type *type, struct record_view *view);

/* All of the event but its type, track, time, title and counter value. It comes last. */
void packet_add_extras(struct packets *packets, const struct track_event *event);

static inline void packet_add_number(struct packets *packets, const char *name, enum value_type type,
                                     uint64_t number)
{
    packet_add_argument(packets, text_from(name), &(struct value){.type = type, .as_uint = number});
}

static inline void packet_add_text(struct packets *packets, const char *name, struct text text)
{
    packet_add_argument(packets, text_from(name), &(struct value){.type = VALUE_STRING, .as_string = text});
}

/* An event of the exporter's own, in the category `utrace`. */
static inline void packet_start_note(struct packets *packets, enum ut_event_type type, uint64_t track_uuid,
                                     int64_t time_ns, const char *name)
{
    packet_start_event(packets, type, track_uuid, time_ns);
    packet_add_title(packets, text_from("utrace"), text_from(name));
}

#endif
