/* Shorthand for the parts of the track event ABI that utrace_perfetto.h has no macros for. */
#ifndef UTRACE_TESTS_TIMELINE_CLIENT_H
#define UTRACE_TESTS_TIMELINE_CLIENT_H

#include <stdio.h>
#include <stdlib.h>

#include "utrace.h"
#include "utrace_perfetto.h"

#define CHECK(condition)                                                                                     \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

#define PROCESS perfetto_te_process_track_uuid
#define EMIT(type, ...) UTRACE_EMIT_(work, type, __VA_ARGS__, NULL)
#define BARE(type) (&(struct PerfettoTeHlExtra){type})

#define FIELD(shape, type, id, ...)                                                                          \
    (&(struct PerfettoTeHlProtoField##shape){{PERFETTO_TE_HL_PROTO_TYPE_##type, id}, __VA_ARGS__}.header)
#define FIELDS(...) ((struct PerfettoTeHlProtoField *[]){__VA_ARGS__, NULL})
#define TEXT(id, text) FIELD(Cstr, CSTR, id, text)
#define VARINT(id, value) FIELD(VarInt, VARINT, id, value)
#define EMPTY(id) FIELD(Bytes, BYTES, id, NULL, 0)
#define MESSAGE(id, ...) FIELD(Nested, NESTED, id, FIELDS(__VA_ARGS__))
#define WITH_FIELDS(...) UTRACE_EXTRA_(ProtoFields, PROTO_FIELDS, FIELDS(__VA_ARGS__))

#define NAMED_TRACK(name, id, parent) UTRACE_EXTRA_(NamedTrack, NAMED_TRACK, name, id, parent, false)
#define PROTO_TRACK(uuid, ...) UTRACE_EXTRA_(ProtoTrack, PROTO_TRACK, uuid, FIELDS(__VA_ARGS__))
#define REGISTERED(track) UTRACE_EXTRA_(RegisteredTrack, REGISTERED_TRACK, track)
#define STAMP(clock, value) UTRACE_EXTRA_(Timestamp, TIMESTAMP, {clock, value})
#define INTEGER(value) UTRACE_EXTRA_(CounterInt64, COUNTER_INT64, value)
#define DYNAMIC(text)                                                                                        \
    UTRACE_EXTRA_(DynamicCategory, DYNAMIC_CATEGORY, &(struct PerfettoTeCategoryDescriptor){.name = (text)})

#define STEP(shape, type, ...)                                                                               \
    (&(struct PerfettoTeHlNestedTrack##shape){.header = {PERFETTO_TE_HL_NESTED_TRACK_TYPE_##type},           \
                                              __VA_ARGS__}                                                   \
          .header)
#define BARE_STEP(type) (&(struct PerfettoTeHlNestedTrack){PERFETTO_TE_HL_NESTED_TRACK_TYPE_##type})
#define PATH(...)                                                                                            \
    UTRACE_EXTRA_(NestedTracks, NESTED_TRACKS, (struct PerfettoTeHlNestedTrack *[]){__VA_ARGS__, NULL})

extern UtraceCategory work;

/* Each scenario leaves dumps, or its ring file. */
void emit_every_extra(void);
void emit_odd_tracks(void);
void emit_bad_input(void);

#endif
