#include "decoder/export/ftrace/markers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void markers_release(struct markers *markers)
{
    table_release(&markers->namesakes);
    table_release(&markers->taken_labels);
    free(markers->labels.items);
}

/* A bar would split it, and viewers refuse an empty one. */
static void write_part(struct output *output, struct text name)
{
    if (name.size == 0 || text_equals(name, text_from("\n")))
        name = text_from("unnamed");
    output_char(output, '|');
    for (const char *bar; (bar = memchr(name.bytes, '|', name.size)); name.bytes = bar + 1) {
        output_escaped(output, name.bytes, (size_t)(bar - name.bytes), ESCAPE_BARE);
        output_string(output, "\\x7c");
        name.size -= (uint32_t)(bar + 1 - name.bytes);
    }
    ftrace_write_text(output, name.bytes, name.size);
}

static void write_number(struct output *output, int64_t number)
{
    output_char(output, '|');
    output_commit(output, put_signed(output_reserve(output, DECIMAL_MAX), number));
}

static struct output *start_mark(struct markers *markers, const struct ftrace_origin *origin, char phase)
{
    struct output *output = &markers->lines->output;
    ftrace_start_line(markers->lines, origin);
    output_string(output, "tracing_mark_write: ");
    output_char(output, phase);
    write_number(output, origin->tgid);
    return output;
}

/* Only a thread's own track nests. Any other slice is known by its name and a cookie, at both its ends. */
static bool write_edge(struct markers *markers, const struct step *step, const struct ftrace_origin *origin)
{
    struct slice *slice = step->slice;
    const bool is_begin = step->kind == STEP_BEGIN,
               is_async = slice->track->kind != TRACK_THREAD || slice->sibling > 0;
    const struct track_event *begin = is_begin || !is_async
                                          ? step->event
                                          : track_event_parse(markers->timeline->parser, &slice->pair.begin);
    struct output *output = start_mark(markers, origin, (is_async ? "FS" : "EB")[is_begin]);
    if (is_async && begin) {
        write_part(output, begin->name);
        write_number(output, (int64_t)(is_begin ? slice->note = ++markers->cookies : slice->note));
    } else if (is_begin && begin->name.size == 0) {
        write_part(output, begin->name);
    } else if (is_begin) {
        /* Here the name is the rest of the line, bars and all. */
        output_char(output, '|');
        ftrace_write_text(output, begin->name.bytes, begin->name.size);
    }
    return begin || !is_async;
}

/* For what viewers would count as an error in a marker. It stays readable, and they pass over it. */
static void write_undrawable(struct markers *markers, const struct track_event *event,
                             const struct ftrace_origin *origin)
{
    struct output *output = &markers->lines->output;
    ftrace_start_line(markers->lines, origin);
    output_format(output, "track_event: type=%s track=", track_event_type_name(event->type));
    output_name(output, event->track->name);
    if (event->name.size > 0) {
        output_string(output, " name=");
        ftrace_write_text(output, event->name.bytes, event->name.size);
    }
    if (event->value.type == VALUE_DOUBLE)
        output_format(output, " value=%.17g", event->value.as_double);
}

/* Viewers know a counter only by its process and name, so namesakes become `parent/name`, or `name#2`. */
static const char *label_counter(struct markers *markers, const struct track *track, bool is_partial_sum)
{
    struct tracks *tracks = markers->timeline->tracks;
    const bool is_first = markers->namesakes.value_size == 0;
    markers->namesakes.value_size = sizeof(uint32_t);
    const struct track *other;
    for (uint32_t number = 0; is_first && (other = tracks_at(tracks, number)); number++) {
        const uintptr_t key[] = {other->process->number, (uintptr_t)other->name};
        uint32_t *count = table_put(&markers->namesakes, key, sizeof key);
        if (!count)
            return NULL;
        *count += other->kind == TRACK_COUNTER;
    }
    const uintptr_t key[] = {track->process->number, (uintptr_t)track->name};
    const uint32_t *count = table_get(&markers->namesakes, key, sizeof key);
    const struct track *parent = count && *count > 1 ? tracks_parent(tracks, track) : NULL;
    const bool has_parent = parent && parent->kind != TRACK_PROCESS && *parent->name;
    char *label;
    if (asprintf(&label, "%u|%s%s%s%s", track->process->number,
                 has_parent ? tracks_label(tracks, parent) : "", has_parent ? "/" : "", track->name,
                 is_partial_sum ? PARTIAL_SUM_SUFFIX : "") < 0)
        return NULL;
    const uint32_t number = unique_name_add(&markers->taken_labels, label);
    free(label);
    return number != TABLE_NONE ? strchr(table_key(&markers->taken_labels, number, NULL), '|') + 1 : NULL;
}

/* Viewers take only integers, and ignore a further part: that is where a fraction is kept. */
static bool write_counter(struct markers *markers, const struct step *step,
                          const struct ftrace_origin *origin)
{
    const struct track *track = step->event->track;
    while (markers->labels.count <= track->number)
        if (!ARRAY_PUSH(&markers->labels, NULL))
            return false;
    const char **label = &markers->labels.items[track->number];
    if (!*label && !(*label = label_counter(markers, track, step->is_partial_sum)))
        return false;
    const bool is_double = step->counter.type == VALUE_DOUBLE;
    const int64_t value = is_double ? llround(step->counter.as_double) : step->counter.as_int;
    struct output *output = start_mark(markers, origin, 'C');
    write_part(output, text_from(*label));
    write_number(output, value);
    if (is_double && (double)value != step->counter.as_double)
        output_format(output, "|%.15g", step->counter.as_double);
    return true;
}

bool markers_write(struct markers *markers, const struct step *step, const struct ftrace_origin *origin)
{
    const struct track_event *event = step->event;
    const struct pair *pair = step->slice ? &step->slice->pair : NULL;
    if (pair && (step->kind == STEP_BEGIN ? !pair->begin.lane : pair->state == PAIR_OPEN))
        return true;
    markers->unknown_ends += pair && step->kind == STEP_END && pair->state == PAIR_UNKNOWN;
    bool ok = true;
    if (pair && pair->begin.lane) {
        ok = write_edge(markers, step, origin);
    } else if (step->counter.type == VALUE_INT ||
               (step->counter.type == VALUE_DOUBLE && fabs(step->counter.as_double) < 0x1p63)) {
        ok = write_counter(markers, step, origin);
    } else if (event->type == UT_EVENT_INSTANT) {
        const bool is_on_thread = event->track->kind == TRACK_THREAD;
        struct output *output = start_mark(markers, origin, is_on_thread ? 'I' : 'N');
        if (!is_on_thread)
            write_part(output, text_from(tracks_label(markers->timeline->tracks, event->track)));
        write_part(output, event->name);
    } else {
        write_undrawable(markers, event, origin);
    }
    output_char(&markers->lines->output, '\n');
    return ok;
}
