/* Parses the records of UT_ENCODING_TRACK_EVENT lanes. */
#ifndef UTRACE_READER_DUMPS_TRACK_EVENT_H
#define UTRACE_READER_DUMPS_TRACK_EVENT_H

#include "decoder/reader/dumps/tracks.h"
#include "decoder/reader/query/merge.h"
#include "decoder/reader/query/value.h"
#include "schema/track_event_format.h"

struct track_flow {
    uint64_t id;
    bool terminates;
};

/* A string whose id belongs in the UT_INTERNED_ID_SIZE bytes at `offset` of the event's `fields`. */
struct track_interned {
    struct text text;
    uint32_t table; /* A field number of Perfetto's InternedData. */
    uint32_t offset;
};

enum track_stamp {
    TRACK_STAMP_NONE,      /* It happened when it was recorded. */
    TRACK_STAMP_CONVERTED, /* It has a timestamp of its own, which gave the two times. */
    TRACK_STAMP_FOREIGN, /* Its timestamp is of an unknown clock, or out of range: the times are the record's.
                          */
};

struct track_event {
    enum ut_event_type type;
    struct text category;
    struct text name;          /* An end has none, and a counter rarely: use its track's. */
    const struct track *track; /* Never null. It lives as long as the parser. */

    int64_t time_ns; /* When it happened, as in struct record. With a stamp, these two can go back. */
    int64_t boot_ns;
    enum track_stamp stamp;
    uint32_t clock_id; /* The timestamp as it was given. */
    uint64_t timestamp;

    struct value value;       /* A counter's: none, int or double. */
    struct value correlation; /* None, uint or string. */
    ARRAY_OF(struct value_item) args;
    ARRAY_OF(struct track_flow) flows;
    struct text fields; /* Protobuf fields of Perfetto's TrackEvent; unchecked. */
    ARRAY_OF(struct track_interned) interned;

    bool trimmed; /* The runtime skipped or cut a part. */
    bool damaged; /* A part is malformed, or missing from the catalog. The parser has reported that. */
};

struct track_event_parser;

/* A parser serves one trace, and any number of passes over it. Null after an error. */
struct track_event_parser *track_event_parser_create(struct diag *diag);
void track_event_parser_free(struct track_event_parser *parser);

/*
 * The event is valid until the next call, and no longer than the record. Null, after an error, for want of
 * memory. A damaged record gives what could be read, and is reported once for each process.
 */
const struct track_event *track_event_parse(struct track_event_parser *parser, const struct record *record);

struct tracks *track_event_parser_tracks(struct track_event_parser *parser);

/* "begin", "end", "instant", "counter", "state" or "unknown". */
const char *track_event_type_name(enum ut_event_type type);

#endif
