/* The --where language: tests of a record's fields, joined by and, or and not. docs/decode.md describes it.
 */
#ifndef UTRACE_READER_QUERY_WHERE_H
#define UTRACE_READER_QUERY_WHERE_H

#include "decoder/reader/dumps/track_event.h"

struct where;

/* Null after an error that names the column. */
struct where *where_parse(const char *text, struct diag *diag);
void where_free(struct where *where);

/*
 * Looks the names up in all the layouts that records will have, each listed once. Call it once. False after
 * an error, as for a name that none knows. With track events, whose arguments no layout lists,
 * where_warn_unseen tells of that instead.
 */
bool where_bind(struct where *where, const struct ut_layout *const *layouts, size_t layout_count,
                bool has_track_events, struct diag *diag);

/* `event` is the record parsed, if it is a track event; else null. */
bool where_matches(struct where *where, const struct record *record, const struct track_event *event);

void where_warn_unseen(const struct where *where, struct diag *diag);

#endif
