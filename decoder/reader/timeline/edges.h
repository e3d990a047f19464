/* Pairs the begins and ends of track events, in the order of their recording. Private to this folder. */
#ifndef UTRACE_READER_TIMELINE_EDGES_H
#define UTRACE_READER_TIMELINE_EDGES_H

#include "decoder/reader/timeline/steps.h"

/* Takes a begin or an end, if its track is for this pass. */
bool edges_take(struct timeline_state *t, const struct record *record, const struct track_event *event);

/* Records are missing before this one, and so may be the ends of what its lane left open. */
bool edges_follow_gap(struct timeline_state *t, const struct record *record);

/* After the last record: settles what still waits on the track. */
bool edges_finish(struct timeline_state *t, struct track_state *state);

#endif
