#include "decoder/reader/htrace/events.h"

#include "decoder/reader/htrace/ftrace_events.h"

enum {
    EVENT_TIME = WIRE_TAG(1, UT_WIRE_VARINT),
    EVENT_TGID = WIRE_TAG(2, UT_WIRE_VARINT),
    EVENT_COMM = WIRE_TAG(3, UT_WIRE_LEN),
    EVENT_COMMON = WIRE_TAG(50, UT_WIRE_LEN),

    COMMON_ID = WIRE_TAG(1, UT_WIRE_VARINT),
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

WIRE_INLINE void apply_common_field(const struct wire_field *field, struct htrace_event *event)
{
    if (field->tag == COMMON_FLAGS)
        event->flags = (uint32_t)field->value;
    else if (field->tag == COMMON_PREEMPT_COUNT)
        event->preempt_count = (uint32_t)field->value;
    else if (field->tag == COMMON_PID)
        event->pid = (int32_t)field->value;
}

/* Here and for events, the fields are first tried in the order in which writers put them. */
WIRE_INLINE bool parse_common(struct wire_reader common, struct htrace_event *event)
{
    struct wire_field field;
    wire_take_field(&common, COMMON_ID, false, &field);
    if (wire_take_field(&common, COMMON_FLAGS, true, &field))
        apply_common_field(&field, event);
    if (wire_take_field(&common, COMMON_PREEMPT_COUNT, true, &field))
        apply_common_field(&field, event);
    if (wire_take_field(&common, COMMON_PID, false, &field))
        apply_common_field(&field, event);
    while (wire_read_field(&common, &field))
        apply_common_field(&field, event);
    return wire_is_done(&common);
}

static bool is_known(uint32_t kind)
{
    return ftrace_kind_find(kind, FTRACE_EVENTS_BASE) != NULL;
}

/* False if the field is malformed. */
WIRE_INLINE bool apply_field(const struct wire_field *field, struct htrace_event *event)
{
    const uint32_t number = wire_number(field->tag);
    if (number >= FTRACE_KIND_FIRST) {
        if (wire_type(field->tag) == UT_WIRE_LEN && (event->kind == 0 || is_known(number))) {
            event->kind = number;
            event->body = wire_content(field);
        }
    } else if (field->tag == EVENT_TIME) {
        event->time_ns = field->value;
    } else if (field->tag == EVENT_TGID) {
        event->tgid = (int32_t)field->value;
    } else if (field->tag == EVENT_COMM) {
        event->comm = wire_content(field);
    } else if (field->tag == EVENT_COMMON) {
        return parse_common(wire_content(field), event);
    }
    return true;
}

WIRE_INLINE bool parse_event(struct wire_reader message, struct htrace_event *event)
{
    const struct wire_reader nothing = {message.next, message.next};
    *event = (struct htrace_event){.comm = nothing, .body = nothing};
    struct wire_field part;
    if (wire_take_field(&message, EVENT_TIME, false, &part))
        apply_field(&part, event);
    if (wire_take_field(&message, EVENT_TGID, false, &part))
        apply_field(&part, event);
    if (wire_take_field(&message, EVENT_COMM, true, &part))
        apply_field(&part, event);
    if (wire_take_field(&message, EVENT_COMMON, true, &part) && !apply_field(&part, event))
        return false;
    while (wire_read_field(&message, &part)) {
        if (!apply_field(&part, event))
            return false;
    }
    return wire_is_done(&message);
}

/* With the parser inlined, the compiler drops the decoding of the values that go unused here. */
bool htrace_event_is_sound(struct wire_reader message)
{
    struct htrace_event event;
    /* Nothing says that an unknown field is a message. */
    return parse_event(message, &event) && (wire_is_well_formed(event.body) || !is_known(event.kind));
}

void htrace_cursor_start(struct htrace_cursor *cursor, struct htrace *file, uint32_t cpu)
{
    const uint8_t *batches = file->cpus.items[cpu].batches.items;
    *cursor = (struct htrace_cursor){
        .window = store_window_on(&file->store, MIN(ALL_WINDOWS_SIZE / file->cpus.count, READ_SIZE_MAX)),
        .has_bad_events = file->cpus.items[cpu].has_bad_events,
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
            struct wire_reader message;
            if (field.tag == HTRACE_BATCH_EVENT && htrace_load_field(&cursor->window, &field, &message) &&
                (!cursor->has_bad_events || htrace_event_is_sound(message)) &&
                parse_event(message, &cursor->event))
                return true;
        }
    } while (!cursor->window.store->failed && enter_next_batch(cursor));
    return false;
}
