#include "decoder/export/records/follow.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/dumps/trace_build.h"
#include "decoder/reader/live/lane_watch.h"
#include "decoder/reader/query/selection.h"

enum {
    PAUSE_MS = 20
};

struct followed_ring {
    const struct found_ring *found;
    struct ring_file file;
    struct lane_watch watch;
};

struct follower {
    const struct follow_options *options;
    struct output *output;
    struct diag *diag;
    struct diag notice;
    ARRAY_OF(struct followed_ring) rings;
    ARRAY_OF(uint8_t) snapshot;
    bool is_first_round;
    bool is_last_round;
    bool has_complained;
};

static bool collect(void *context, const void *bytes, size_t size)
{
    struct follower *follower = context;
    if (!ARRAY_RESERVE(&follower->snapshot, follower->snapshot.count + size))
        return false;
    memcpy(follower->snapshot.items + follower->snapshot.count, bytes, size);
    follower->snapshot.count += size;
    return true;
}

static bool add_snapshot(struct follower *follower, struct followed_ring *ring, struct trace *trace)
{
    struct ut_snapshot_request request = {
        .cause.reason = UT_REASON_OUTSIDE,
        .sink = collect,
        .sink_context = follower,
        .select = lane_watch_select,
        .select_context = &ring->watch,
    };
    follower->snapshot.count = 0;
    if (!ring_file_snapshot(&ring->file, &request))
        return diag_no_memory(follower->diag);
    lane_watch_note_skips(&ring->watch, &ring->file);
    trace_add_dump_bytes(trace, ring->found->path, follower->snapshot.items, follower->snapshot.count);
    return true;
}

/* For a notice in its place among the records. A long run may have more of them than one diag shows. */
static struct diag *notice(struct follower *follower)
{
    output_flush(follower->output);
    follower->notice = diag_like(follower->diag);
    return &follower->notice;
}

static void report_missed(struct follower *follower, const struct record *record, uint64_t missed)
{
    const struct ut_lane_info *lane = &record->lane->info;
    char writer[32] = "its shared lane";
    if (!(lane->flags & UT_LANE_SHARED))
        snprintf(writer, sizeof writer, "thread %" PRIu32, lane->tid);
    diag_warning(notice(follower), "missed %s%" PRIu64 " records of %s (%s)",
                 lane->object.encoding == UT_ENCODING_STRUCT ? "" : "up to ", missed, lane->object.name,
                 writer);
}

static bool take(struct follower *follower, const struct record *record, uint64_t *missed)
{
    for (size_t i = 0; i < follower->rings.count; i++) {
        struct followed_ring *ring = &follower->rings.items[i];
        if (ring->found->identity.ring_id == record->lane->process->identity.ring_id)
            return lane_watch_take(&ring->watch, record, follower->is_first_round || follower->is_last_round,
                                   missed);
    }
    return false;
}

static uint64_t count_records(struct trace *trace, struct selection *selection)
{
    struct merge *merge = merge_open(trace, trace->lanes.items, trace->lanes.count);
    uint64_t count = 0;
    for (const struct record *record; merge && (record = merge_next(merge));)
        count += selection_takes(selection, record);
    merge_close(merge);
    return count;
}

static void print_records(struct follower *follower, struct trace *trace)
{
    struct print_options options = follower->options->print;
    const word_list *folders = follower->options->symbol_dirs;
    options.call_sites =
        folders->count > 0 ? call_sites_create(folders->items, folders->count, trace->diag) : NULL;
    if (options.call_sites)
        call_sites_name_symbols(options.call_sites, trace);
    struct selection *selection = selection_open(trace, follower->options->filter);
    options.events = selection ? selection_parser(selection) : NULL;
    struct record_printer *printer =
        selection ? record_printer_create(trace, &options, follower->output) : NULL;
    const uint64_t history = follower->options->history;
    const uint64_t count = printer && follower->is_first_round ? count_records(trace, selection) : 0;
    uint64_t too_old = count > history ? count - history : 0;
    struct merge *merge = printer ? merge_open(trace, trace->lanes.items, trace->lanes.count) : NULL;
    for (const struct record *record; merge && (record = merge_next(merge));) {
        uint64_t missed;
        if (!take(follower, record, &missed))
            continue;
        if (missed > 0 && !follower->is_first_round)
            report_missed(follower, record, missed);
        if (!selection_takes(selection, record))
            continue;
        if (too_old > 0)
            too_old--;
        else if (!record_printer_print(printer, record))
            break;
    }
    merge_close(merge);
    record_printer_free(printer);
    selection_free(selection);
    call_sites_free(options.call_sites);
    output_flush(follower->output);
}

static void print_news(struct follower *follower)
{
    /* Each snapshot would repeat what there is to say of a damaged ring or a misfit layout. */
    struct diag *diag = follower->diag;
    struct diag round = follower->has_complained ? (struct diag){0} : diag_like(diag);
    struct trace *trace = trace_create(&round);
    bool is_ready = trace != NULL;
    for (size_t i = 0; is_ready && i < follower->rings.count; i++)
        is_ready = add_snapshot(follower, &follower->rings.items[i], trace);
    if (is_ready && trace_finish(trace) && schema_override_apply(follower->options->schema, trace))
        print_records(follower, trace);
    trace_free(trace);
    follower->has_complained |= round.warnings + round.damages > 0;
    diag->damages |= round.damages > 0;
    if (round.errors > 0)
        diag_error(diag, "%s: cannot follow it further", follower->rings.items[0].found->path);
    diag->is_misused = round.is_misused;
}

/* Returns whether a lane is filling fast. */
static bool run_round(struct follower *follower)
{
    /* Asked first, so that the last round has all that the process wrote. */
    follower->is_last_round = true;
    for (size_t i = 0; i < follower->rings.count; i++) {
        const struct followed_ring *ring = &follower->rings.items[i];
        const enum ut_liveness liveness = ring_file_liveness(&ring->file);
        /* A file from another machine that nobody has locked is a copy, or shows no stores of its owner. */
        follower->is_last_round &=
            liveness == UT_LIVENESS_DEAD || (liveness == UT_LIVENESS_UNKNOWN && ring->found->is_foreign);
    }

    bool has_news = false, is_urgent = false;
    for (size_t i = 0; i < follower->rings.count; i++) {
        struct followed_ring *ring = &follower->rings.items[i];
        ring_file_attach_spill(&ring->file, ring->found->owner.task);
        if (!lane_watch_survey(&ring->watch, &ring->file))
            return diag_no_memory(follower->diag);
        if (ring->file.shrank)
            return diag_error(follower->diag, "%s: the ring file shrank", ring->found->path);
        if (ring->watch.lost_lanes > 0)
            diag_warning(notice(follower),
                         "may have missed records of %" PRIu64
                         " lanes, whose memory was reused before they were read",
                         ring->watch.lost_lanes);
        has_news |= ring->watch.has_news;
        is_urgent |= ring->watch.is_urgent;
    }
    if (has_news)
        print_news(follower);
    return is_urgent;
}

static bool open_rings(struct follower *follower, const struct search *search)
{
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        if (!found->is_chosen)
            continue;
        struct followed_ring ring = {
            .found = found,
            .watch = {.filter = follower->options->filter, .history = follower->options->history}};
        const char *refusal = found_ring_open(found, &ring.file, false);
        if (refusal)
            return diag_error(follower->diag, "%s: %s", found->path, refusal);
        if (!ARRAY_PUSH(&follower->rings, ring)) {
            ring_file_close(&ring.file);
            return diag_no_memory(follower->diag);
        }
    }
    return true;
}

void follow(const struct search *search, const struct follow_options *options, struct output *output)
{
    struct follower follower = {
        .options = options, .output = output, .diag = search->diag, .is_first_round = true};
    for (bool goes_on = open_rings(&follower, search) && follower.rings.count > 0; goes_on;
         follower.is_first_round = false) {
        const bool is_urgent = run_round(&follower);
        if (follower.is_last_round)
            diag_warning(follower.diag, "process %" PRIu32 " has ended", follower.rings.items[0].found->pid);
        /* With no events asked for, poll tells only of a pipe whose reader has left. */
        goes_on = !follower.is_last_round && follower.diag->errors == 0 && output->error == 0 &&
                  poll(&(struct pollfd){.fd = output->fd}, 1, is_urgent ? 0 : PAUSE_MS) <= 0;
    }
    for (size_t i = 0; i < follower.rings.count; i++) {
        ring_file_close(&follower.rings.items[i].file);
        lane_watch_release(&follower.rings.items[i].watch);
    }
    free(follower.rings.items);
    free(follower.snapshot.items);
}
