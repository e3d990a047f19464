#include "decoder/sources/htrace/events.h"

#include "schema/ftrace_events.h"

enum {
    EVENT_TIME = WIRE_TAG(1, UT_WIRE_VARINT),
    EVENT_TGID = WIRE_TAG(2, UT_WIRE_VARINT),
    EVENT_COMM = WIRE_TAG(3, UT_WIRE_LEN),
    EVENT_COMMON = WIRE_TAG(50, UT_WIRE_LEN),

    COMMON_FLAGS = WIRE_TAG(2, UT_WIRE_VARINT),
    COMMON_PREEMPT_COUNT = WIRE_TAG(3, UT_WIRE_VARINT),
    COMMON_PID = WIRE_TAG(4, UT_WIRE_VARINT),
};

enum {
    READ_SIZE_MAX = 64 * 1024,
    ALL_WINDOWS_SIZE = 8 << 20,
    /* Copying up to this much of other CPUs' events costs less than another read. */
    CHEAP_GAP = 2048,
};

static bool parse_common(struct wire_reader common, struct htrace_event *event)
{
    for (struct wire_field field; wire_read_field(&common, &field);) {
        if (field.tag == COMMON_FLAGS)
            event->flags = (uint32_t)field.value;
        else if (field.tag == COMMON_PREEMPT_COUNT)
            event->preempt_count = (uint32_t)field.value;
        else if (field.tag == COMMON_PID)
            event->pid = (int32_t)field.value;
    }
    return wire_is_done(&common);
}

static bool is_known(uint32_t kind)
{
    return ftrace_kind_find(kind, FTRACE_EVENTS_BASE) != NULL;
}

bool htrace_event_read(struct store_window *window, const struct htrace_field *field,
                       struct htrace_event *event, bool check_body)
{
    struct wire_reader message;
    if (!htrace_load_field(window, field, &message))
        return false;
    const struct wire_reader nothing = {message.next, message.next};
    *event = (struct htrace_event){.comm = nothing, .body = nothing};
    for (struct wire_field part; wire_read_field(&message, &part);) {
        const uint32_t number = wire_number(part.tag);
        if (part.tag == EVENT_TIME) {
            event->time_ns = part.value;
        } else if (part.tag == EVENT_TGID) {
            event->tgid = (int32_t)part.value;
        } else if (part.tag == EVENT_COMM) {
            event->comm = wire_content(&part);
        } else if (part.tag == EVENT_COMMON) {
            if (!parse_common(wire_content(&part), event))
                return false;
        } else if (number >= FTRACE_KIND_FIRST && wire_type(part.tag) == UT_WIRE_LEN &&
                   (event->kind == 0 || is_known(number))) {
            event->kind = number;
            event->body = wire_content(&part);
        }
    }
    /* Nothing says that an unknown field is a message. */
    return wire_is_done(&message) &&
           (!check_body || wire_is_well_formed(event->body) || !is_known(event->kind));
}

void htrace_cursor_start(struct htrace_cursor *cursor, struct htrace *file, uint32_t cpu)
{
    const uint8_t *batches = file->cpus.items[cpu].batches.items;
    *cursor = (struct htrace_cursor){
        .window = store_window_on(&file->store, MIN(ALL_WINDOWS_SIZE / file->cpus.count, READ_SIZE_MAX)),
        .check_bodies = file->cpus.items[cpu].has_bad_events,
        .coming = {batches, batches + file->cpus.items[cpu].batches.count},
    };
}

void htrace_cursor_release(struct htrace_cursor *cursor)
{
    store_window_release(&cursor->window);
}

static bool enter_next_batch(struct htrace_cursor *cursor)
{
    uint64_t gap, size;
    if (!wire_read_varint(&cursor->coming, &gap) || !wire_read_varint(&cursor->coming, &size))
        return false;
    cursor->batch = (struct htrace_span){cursor->batch.end + gap, cursor->batch.end + gap + size};
    struct wire_reader after = cursor->coming;
    const bool next_is_near = wire_read_varint(&after, &gap) && gap <= CHEAP_GAP;
    cursor->window.read_limit = next_is_near ? cursor->window.store->size : cursor->batch.end;
    return true;
}

bool htrace_cursor_advance(struct htrace_cursor *cursor)
{
    do {
        for (struct htrace_field field; htrace_next_field(&cursor->window, &cursor->batch, &field);) {
            if (field.tag == HTRACE_BATCH_EVENT &&
                htrace_event_read(&cursor->window, &field, &cursor->event, cursor->check_bodies))
                return true;
        }
    } while (!cursor->window.store->failed && enter_next_batch(cursor));
    return false;
}
