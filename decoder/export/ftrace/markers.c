#include "decoder/export/ftrace/markers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/query/fields.h"

enum {
    NUMBERS_ROOM = 128
};

struct open_slice {
    const struct trace_lane *lane;
    uint64_t cookie;
    char *name; /* An async slice's end repeats it. Null on a thread's track. */
    size_t name_size;
};

struct track_state {
    ARRAY_OF(struct open_slice) open;
    const struct trace_lane *listed_by; /* The last lane to put it among its `begun`. */
    bool is_expected;
    const char *counter_label;
};

struct lane_state {
    ARRAY_OF(const struct track *) begun; /* Tracks on which it may have slices open. */
};

struct markers {
    struct origins *origins;
    struct tracks *tracks;
    ARRAY_OF(struct track_state) states; /* By track number. */
    struct lane_state *lanes;
    size_t lane_count;
    struct table counter_names; /* counter_key to the number of counters that have it. */
    struct table counter_labels;
    uint64_t cookies;
};

struct marker marker_of(const struct record *record, const struct track_event *event, uint64_t time_ns)
{
    return (struct marker){.time_ns = time_ns,
                           .lane = record->lane,
                           .track = event->track,
                           .value.as_int = event->value.as_int,
                           .tid = event->track->kind == TRACK_THREAD ? event->track->tid : record->tid,
                           .name_size = event->name.size,
                           .type = event->type,
                           .value_type = event->value.type};
}

struct markers *markers_create(struct origins *origins, const struct trace *trace, struct tracks *tracks)
{
    struct markers *markers = calloc(1, sizeof *markers);
    if (!markers)
        return NULL;
    *markers = (struct markers){.origins = origins,
                                .tracks = tracks,
                                .lanes = calloc(trace->lanes.count + 1, sizeof *markers->lanes),
                                .lane_count = trace->lanes.count,
                                .counter_names.value_size = sizeof(uint32_t)};
    if (markers->lanes)
        return markers;
    free(markers);
    return NULL;
}

void markers_free(struct markers *markers)
{
    if (!markers)
        return;
    for (size_t i = 0; i < markers->states.count; i++) {
        struct track_state *state = &markers->states.items[i];
        while (state->open.count > 0)
            free(state->open.items[--state->open.count].name);
        free(state->open.items);
    }
    for (size_t i = 0; i < markers->lane_count; i++)
        free(markers->lanes[i].begun.items);
    table_release(&markers->counter_names);
    table_release(&markers->counter_labels);
    free(markers->states.items);
    free(markers->lanes);
    free(markers);
}

static struct track_state *state_of(struct markers *markers, const struct track *track)
{
    while (markers->states.count <= track->number) {
        if (!ARRAY_PUSH(&markers->states, (struct track_state){0}))
            return NULL;
    }
    return &markers->states.items[track->number];
}

/* Writes "|name". A bar in the name would end it, and viewers refuse an empty one. */
static void write_part(struct output *output, const char *name, size_t size)
{
    output_char(output, '|');
    if (size == 0 || (size == 1 && *name == '\n')) {
        output_string(output, "unnamed");
        return;
    }
    for (const char *bar; (bar = memchr(name, '|', size)); name = bar + 1) {
        output_escaped(output, name, (size_t)(bar - name), ESCAPE_BARE);
        output_string(output, "\\x7c");
        size -= (size_t)(bar + 1 - name);
    }
    ftrace_write_text(output, name, size);
}

static void write_number(struct output *output, int64_t number)
{
    output_char(output, '|');
    output_commit(output, put_signed(output_reserve(output, NUMBERS_ROOM), number));
}

static struct output *start_mark(struct markers *markers, const struct marker *marker, char phase)
{
    struct output *output = &markers->origins->lines->output;
    const int32_t pid = origins_start_line(markers->origins, marker->lane, marker->tid, marker->time_ns);
    output_string(output, "tracing_mark_write: ");
    output_char(output, phase);
    write_number(output, pid);
    return output;
}

static bool begin_slice(struct markers *markers, struct track_state *state, const struct marker *marker,
                        const char *name)
{
    if (state->listed_by != marker->lane &&
        !ARRAY_PUSH(&markers->lanes[marker->lane->number].begun, marker->track))
        return false;
    state->listed_by = marker->lane;
    const bool is_async = marker->track->kind != TRACK_THREAD;
    struct open_slice slice = {.lane = marker->lane, .name_size = marker->name_size};
    if (is_async) {
        if (!(slice.name = malloc(slice.name_size + 1)))
            return false;
        memcpy(slice.name, name, slice.name_size);
        slice.cookie = ++markers->cookies;
    }
    if (!ARRAY_PUSH(&state->open, slice)) {
        free(slice.name);
        return false;
    }
    struct output *output = start_mark(markers, marker, is_async ? 'S' : 'B');
    if (is_async || slice.name_size == 0) {
        write_part(output, name, slice.name_size);
    } else {
        /* Here the name is the rest of the line, bars and all. */
        output_char(output, '|');
        ftrace_write_text(output, name, slice.name_size);
    }
    if (is_async)
        write_number(output, (int64_t)slice.cookie);
    output_char(output, '\n');
    return true;
}

static void end_slice(struct markers *markers, struct track_state *state, const struct marker *marker)
{
    const struct open_slice *slice = &state->open.items[--state->open.count];
    struct output *output = start_mark(markers, marker, slice->name ? 'F' : 'E');
    if (slice->name) {
        write_part(output, slice->name, slice->name_size);
        write_number(output, (int64_t)slice->cookie);
    }
    output_char(output, '\n');
    free(slice->name);
}

/* For what viewers would count as an error in a marker. It stays readable, and they pass over it. */
static void write_undrawable(struct markers *markers, const struct marker *marker, const char *name)
{
    struct output *output = &markers->origins->lines->output;
    origins_start_line(markers->origins, marker->lane, marker->tid, marker->time_ns);
    output_format(output, "track_event: type=%s track=", track_event_type_name(marker->type));
    output_name(output, marker->track->name);
    if (marker->name_size > 0) {
        output_string(output, " name=");
        ftrace_write_text(output, name, marker->name_size);
    }
    if (marker->value_type == TRACK_VALUE_DOUBLE)
        output_format(output, " value=%.17g", marker->value.as_double);
    output_char(output, '\n');
}

static void write_instant(struct markers *markers, const struct marker *marker, const char *name)
{
    const bool is_on_thread = marker->track->kind == TRACK_THREAD;
    struct output *output = start_mark(markers, marker, is_on_thread ? 'I' : 'N');
    if (!is_on_thread)
        write_part(output, marker->track->name, strlen(marker->track->name));
    write_part(output, name, marker->name_size);
    output_char(output, '\n');
}

/* "process|name", or with a parent "process|parent/name": viewers know a counter by no more. */
static char *counter_key(const struct track *track, const struct track *parent)
{
    const bool has_parent = parent && parent->kind != TRACK_PROCESS && *parent->name;
    char *key;
    return asprintf(&key, "%u|%s%s%s", track->process->number, has_parent ? parent->name : "",
                    has_parent ? "/" : "", track->name) < 0
               ? NULL
               : key;
}

/* How many expected counters have the track's name. */
static uint32_t *namesakes_of(struct markers *markers, const struct track *track)
{
    char *key = counter_key(track, NULL);
    uint32_t *count = key ? table_put(&markers->counter_names, key, strlen(key)) : NULL;
    free(key);
    return count;
}

bool markers_expect_counter(struct markers *markers, const struct track *track)
{
    struct track_state *state = state_of(markers, track);
    if (!state || state->is_expected)
        return state != NULL;
    state->is_expected = true;
    uint32_t *namesakes = namesakes_of(markers, track);
    return namesakes && ++*namesakes;
}

static const char *label_counter(struct markers *markers, const struct track *track)
{
    const uint32_t *namesakes = namesakes_of(markers, track);
    if (!namesakes)
        return NULL;
    char *key = counter_key(track, *namesakes > 1 ? tracks_parent(markers->tracks, track) : NULL);
    const uint32_t number = key ? field_label_add(&markers->counter_labels, key) : TABLE_NONE;
    free(key);
    return number != TABLE_NONE ? strchr(table_key(&markers->counter_labels, number, NULL), '|') + 1 : NULL;
}

/* Viewers take only integers, and ignore a further part: that is where a fraction is kept. */
static bool write_counter(struct markers *markers, struct track_state *state, const struct marker *marker)
{
    if (!state->counter_label && !(state->counter_label = label_counter(markers, marker->track)))
        return false;
    const bool is_double = marker->value_type == TRACK_VALUE_DOUBLE;
    const int64_t value = is_double ? llround(marker->value.as_double) : marker->value.as_int;
    struct output *output = start_mark(markers, marker, 'C');
    write_part(output, state->counter_label, strlen(state->counter_label));
    write_number(output, value);
    if (is_double && (double)value != marker->value.as_double)
        output_format(output, "|%.15g", marker->value.as_double);
    output_char(output, '\n');
    return true;
}

bool markers_write(struct markers *markers, const struct marker *marker, const char *name)
{
    struct track_state *state = state_of(markers, marker->track);
    if (!state)
        return false;
    const bool is_open = state->open.count > 0;
    const bool has_integer =
        marker->value_type == TRACK_VALUE_INT ||
        (marker->value_type == TRACK_VALUE_DOUBLE && fabs(marker->value.as_double) < 0x1p63);
    /* A state lasts until the next, and one with no name is idle. */
    const bool ends = is_open && (marker->type == UT_EVENT_END || marker->type == UT_EVENT_STATE);
    if (ends)
        end_slice(markers, state, marker);
    if (marker->type == UT_EVENT_BEGIN || (marker->type == UT_EVENT_STATE && marker->name_size > 0))
        return begin_slice(markers, state, marker, name);
    if (marker->type == UT_EVENT_COUNTER && has_integer)
        return write_counter(markers, state, marker);
    if (marker->type == UT_EVENT_INSTANT)
        write_instant(markers, marker, name);
    else if (!ends)
        write_undrawable(markers, marker, name);
    return true;
}

void markers_note_gap(struct markers *markers, const struct trace_lane *lane, uint32_t tid, uint64_t time_ns)
{
    struct lane_state *lane_state = &markers->lanes[lane->number];
    for (size_t i = 0; i < lane_state->begun.count; i++) {
        const struct track *track = lane_state->begun.items[i];
        struct track_state *state = &markers->states.items[track->number];
        const struct marker end = {
            .time_ns = time_ns, .lane = lane, .tid = track->kind == TRACK_THREAD ? track->tid : tid};
        while (state->open.count > 0 && state->open.items[state->open.count - 1].lane == lane)
            end_slice(markers, state, &end);
        state->listed_by = NULL;
    }
    lane_state->begun.count = 0;
}
