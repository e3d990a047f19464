/*
 * A row is a track as the exported trace has it: with a uuid of its own, a described chain of parents, and a
 * kind that suits its events. Processes that use one global track share its row.
 */
#ifndef UTRACE_EXPORT_PERFETTO_ROWS_H
#define UTRACE_EXPORT_PERFETTO_ROWS_H

#include "decoder/export/perfetto/packet.h"
#include "decoder/reader/query/hosts.h"

struct row {
    uint32_t depth;
    uint64_t uuid;
    const struct track *track;
    struct row *parent;
    const char *name; /* Of a row that stands for no track of its own; else null. */
    uint64_t group;   /* The uuid of the row that it is a sibling of, or its own. */
    bool is_counter;
    bool is_partial_sum;
    bool is_described;
};

struct rows {
    struct tracks *tracks;
    struct hosts hosts;
    struct table by_identity;
    struct table taken_uuids;
    ARRAY_OF(struct row *) by_track; /* Two for each: for slices, and for counter values. */
};

/* False for want of memory. Release it in either case. */
bool rows_init(struct rows *rows, struct tracks *tracks, const struct trace *trace);
void rows_release(struct rows *rows);

/* Null for want of memory, or if `track` is. */
struct row *rows_find(struct rows *rows, const struct track *track, bool is_counter);

/* A further row for slices that overlap those of `row`; with a name, one of the group of that name below it.
 */
struct row *rows_sibling(struct rows *rows, struct row *row, const char *name, uint32_t sibling);

/* Writes the descriptors of the row and its ancestors, unless that was done. False for want of memory. */
bool rows_describe(struct rows *rows, struct row *row, struct packets *packets);

#endif
