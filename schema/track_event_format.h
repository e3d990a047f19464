/*
 * The payload of a track event record is a run of items, and its buffer type is the event's type.
 * docs/formats.md is the specification.
 *
 * An item is a 32-bit head, then a 64-bit number if the head says so, then the bytes of its text if that is
 * inline. Nothing is aligned. So a reader can step over a kind that it does not know.
 */
#ifndef UTRACE_SCHEMA_TRACK_EVENT_FORMAT_H
#define UTRACE_SCHEMA_TRACK_EVENT_FORMAT_H

#include <stdint.h>

#define UT_TRACK_EVENT_OBJECT "track_events"

/* An identity pair whose key is this and a tid gives that thread the name that readers show. */
#define UT_THREAD_NAME_KEY "thread."

/* The values are Perfetto's. */
enum ut_event_type {
    UT_EVENT_UNKNOWN = 0,
    UT_EVENT_BEGIN = 1,
    UT_EVENT_END = 2,
    UT_EVENT_INSTANT = 3,
    UT_EVENT_COUNTER = 4,
    UT_EVENT_STATE = 5,
};

enum ut_clock_id {
    UT_CLOCK_UNSET = 0, /* Read as the boot clock. */
    UT_CLOCK_REALTIME = 1,
    UT_CLOCK_REALTIME_COARSE = 2,
    UT_CLOCK_MONOTONIC = 3,
    UT_CLOCK_MONOTONIC_COARSE = 4,
    UT_CLOCK_MONOTONIC_RAW = 5,
    UT_CLOCK_BOOT = 6,
    UT_CLOCK_TSC = 9,
    UT_CLOCK_INCREMENTAL = 64, /* Clients give it absolute values of the boot clock. */
};

enum {
    UT_ITEM_KIND_MASK = 0x3f,
    UT_ITEM_HAS_NUMBER = 1 << 6,
    UT_ITEM_INLINE = 1 << 7,
    /* The rest of the head is the size of an inline text, else a catalog id, or 0 for no text. */
    UT_ITEM_TEXT_SHIFT = 8,
    UT_ITEM_TEXT_MAX = (1 << 24) - 1,
};

enum ut_item_kind {
    UT_ITEM_CATEGORY = 1,  /* text */
    UT_ITEM_NAME = 2,      /* text */
    UT_ITEM_TRACK = 3,     /* text: a track. Without one, the event is on its thread's track. */
    UT_ITEM_ANCESTOR = 4,  /* text: a track that is only described */
    UT_ITEM_TIMESTAMP = 5, /* number */
    UT_ITEM_CLOCK = 6,     /* number: the timestamp's enum ut_clock_id, if not the boot clock */
    UT_ITEM_CLOCK_NOW = 7, /* number: what that clock read when the event was recorded */
    UT_ITEM_INT_VALUE = 8,
    UT_ITEM_DOUBLE_VALUE = 9,
    /* Arguments. The text is the name, and the number is the value. */
    UT_ITEM_ARG_BOOL = 10,
    UT_ITEM_ARG_UINT = 11,
    UT_ITEM_ARG_INT = 12,
    UT_ITEM_ARG_DOUBLE = 13,
    UT_ITEM_ARG_STRING = 14, /* No number: a UT_ITEM_STRING_VALUE follows. */
    UT_ITEM_ARG_POINTER = 15,
    UT_ITEM_STRING_VALUE = 16,     /* text */
    UT_ITEM_FLOW = 17,             /* number */
    UT_ITEM_FLOW_END = 18,         /* number */
    UT_ITEM_CORRELATION_ID = 19,   /* number */
    UT_ITEM_CORRELATION_TEXT = 20, /* text */
    UT_ITEM_FIELDS = 21,           /* inline text: protobuf fields of Perfetto's TrackEvent */
    /* text: a string. number: its table << 32 | the offset in the fields at which its id belongs. */
    UT_ITEM_INTERNED = 22,
    UT_ITEM_TRIMMED = 23, /* Something was skipped or cut. */
};

/* The room that the fields leave for the id of an interned string, as a padded varint. */
enum {
    UT_INTERNED_ID_SIZE = 4
};

/* A track, inline or as a UT_ENTRY_TRACK, is a 64-bit uuid, a role byte, then what the role says. */
enum ut_track_role {
    UT_TRACK_DESCRIBED = 0, /* Perfetto's TrackDescriptor follows. Its own uuid field does not count. */
    UT_TRACK_PROCESS = 1,   /* Nothing follows. Thread `tid` of this process has the uuid `uuid ^ tid`. */
};

enum {
    UT_TRACK_HEADER_SIZE = 9
};

#endif
