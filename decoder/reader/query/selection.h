/* Streams the records of a trace that a filter takes, merged by time. */
#ifndef UTRACE_READER_QUERY_SELECTION_H
#define UTRACE_READER_QUERY_SELECTION_H

#include "decoder/reader/dumps/track_event.h"
#include "decoder/reader/query/filter.h"

struct layout_list {
    const struct ut_layout **items; /* Each once. */
    size_t count;
    size_t capacity;
    bool has_track_events;
};

/* What is known of a selection before its records are read. */
struct selection_scope {
    ARRAY_OF(struct trace_lane *) lanes; /* Those that may hold a record that is taken. */
    struct layout_list all;              /* Of the whole trace. */
    struct layout_list taken;            /* Of the lanes and structs that the filter takes. */
    int64_t fault_ns;                    /* The newest among the processes taken. */
    bool spans_hosts; /* Its order rests on the wall clocks of several machines, or boots. */
};

struct selection;

/*
 * Trace and filter must outlive it. It serves one thread. Warns of a name or an id that matches nothing. Null
 * after an error, which is one of usage for a condition on a field that no struct has.
 */
struct selection *selection_open(const struct trace *trace, const struct filter *filter);
void selection_free(struct selection *selection);

/* The caller may share it. */
struct track_event_parser *selection_parser(const struct selection *selection);

const struct selection_scope *selection_scope(const struct selection *selection);

/*
 * For one who must see every record, and so reads them through merge.h: whether the filter takes it, --last
 * aside. The second holds that stretch of time, and not the record's, against --since and --until. After the
 * last, warn of fields that no record had.
 */
bool selection_takes(struct selection *selection, const struct record *record);
bool selection_takes_during(struct selection *selection, const struct record *record, int64_t from_ns,
                            int64_t to_ns);
void selection_warn_unseen(const struct selection *selection);
void selection_prefetch(const struct selection *selection, struct merge *merge); /* See merge_prefetch. */

/* Whether it has --since or --until. */
bool selection_is_windowed(const struct selection *selection);

/* For --last this reads all records once, to count them. False after an error. */
bool selection_start(struct selection *selection, bool shows_progress);

/* Once it has started: what it reads, for merge_help. */
struct merge *selection_merge(const struct selection *selection);

/* Valid until the next call. Null at the end, or after an error. */
const struct record *selection_next(struct selection *selection);

#endif
