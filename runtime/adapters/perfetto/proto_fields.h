/* Encodes the raw protobuf fields that clients attach to events and tracks. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_PROTO_FIELDS_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_PROTO_FIELDS_H

#include "runtime/adapters/perfetto/encoder.h"
#include "utrace_perfetto.h"

/* The UT_ITEM_FIELDS item for all the event's extras of that kind, and its UT_ITEM_INTERNED items. */
void encode_event_fields(struct encoder *encoder, struct PerfettoTeHlExtra *const *extras);

/* These three write bare protobuf, in no item. */
void encode_track_fields(struct encoder *encoder, struct PerfettoTeHlProtoField *const *fields);
void encode_varint_field(struct encoder *encoder, uint32_t id, uint64_t value);
void encode_string_field(struct encoder *encoder, uint32_t id, const char *string, uint32_t limit);

#endif
