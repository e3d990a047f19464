/* How far `utrace tail` has come in each lane of a live ring, and what has escaped it. */
#ifndef UTRACE_READER_LIVE_LANE_WATCH_H
#define UTRACE_READER_LIVE_LANE_WATCH_H

#include "decoder/reader/dumps/ring_file.h"
#include "decoder/reader/query/filter.h"
#include "decoder/reader/query/merge.h"

struct watched_lane {
    uint64_t next; /* The first sequence number that has not been dealt with. */
    uint64_t claimed;
    uint64_t claimed_before; /* At the survey before. */
    uint64_t skips_counted;  /* Skipped numbers are gaps, but no records. */
    uint64_t skipped;
    uint32_t slot_count;
    bool has_ended;
    bool is_waiting; /* For a slot that is still being written. */
};

/* Initialise the first two members, and zero the rest. */
struct lane_watch {
    const struct filter *filter;
    uint64_t history; /* The first survey starts each lane this many records back. */

    struct table lanes; /* From lane id to struct watched_lane. */
    bool has_surveyed;
    uint64_t settled_id; /* Lanes up to this id have been seen, or counted as lost. */
    uint64_t newest_id;

    /* Results of a survey. */
    bool has_news;
    bool is_urgent;      /* A lane is filling so fast that a pause would cost records. */
    uint64_t lost_lanes; /* Reused since the last survey, perhaps with records that were never read. */
};

/* False for want of memory. */
bool lane_watch_survey(struct lane_watch *watch, struct ring_file *ring);
void lane_watch_release(struct lane_watch *watch);

/* A snapshot's `select` callback, whose context is the watch: it leaves out the records that have been dealt
 * with, but no lane, since a filter is checked against them all. */
bool lane_watch_select(void *context, const struct ut_lane_info *info, uint64_t *first_sequence);

/* Call it after a snapshot, so that the numbers that were skipped within it do not count as missed. */
void lane_watch_note_skips(struct lane_watch *watch, struct ring_file *ring);

/*
 * Steps past a record, and sets `*missed` to the slots lost just before it. Unless `must_take`, it is false
 * for a record that is to come again in the next snapshot, since one before it may still be completed.
 */
bool lane_watch_take(struct lane_watch *watch, const struct record *record, bool must_take, uint64_t *missed);

#endif
