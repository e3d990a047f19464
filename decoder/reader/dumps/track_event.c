#include "decoder/reader/dumps/track_event.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct track_event_parser {
    struct diag *diag;
    struct tracks tracks;
    struct table damaged_processes;
    struct track_event event;
    bool has_clock_now;
    uint64_t clock_now;
};

struct item {
    enum ut_item_kind kind;
    uint64_t number;
    uint32_t id;      /* Of a text in the catalog, or 0. */
    struct text text; /* If inline. */
};

struct track_event_parser *track_event_parser_create(struct diag *diag)
{
    struct track_event_parser *parser = calloc(1, sizeof *parser);
    if (!parser) {
        diag_no_memory(diag);
        return NULL;
    }
    parser->diag = diag;
    tracks_init(&parser->tracks);
    return parser;
}

void track_event_parser_free(struct track_event_parser *parser)
{
    if (!parser)
        return;
    tracks_release(&parser->tracks);
    table_release(&parser->damaged_processes);
    free(parser->event.args.items);
    free(parser->event.flows.items);
    free(parser->event.interned.items);
    free(parser);
}

struct tracks *track_event_parser_tracks(struct track_event_parser *parser)
{
    return &parser->tracks;
}

const char *track_event_type_name(enum ut_event_type type)
{
    static const char *const names[] = {"unknown", "begin", "end", "instant", "counter", "state"};
    return names[(size_t)type < COUNT_OF(names) ? type : UT_EVENT_UNKNOWN];
}

/* The end of the item that starts at `next`, or null if it runs past `end`. */
static const uint8_t *read_item(const uint8_t *next, const uint8_t *end, struct item *item)
{
    uint32_t head;
    if ((size_t)(end - next) < sizeof head)
        return NULL;
    memcpy(&head, next, sizeof head);
    next += sizeof head;
    *item = (struct item){.kind = (enum ut_item_kind)(head & UT_ITEM_KIND_MASK)};
    if (head & UT_ITEM_HAS_NUMBER) {
        if ((size_t)(end - next) < sizeof item->number)
            return NULL;
        memcpy(&item->number, next, sizeof item->number);
        next += sizeof item->number;
    }
    const uint32_t text = head >> UT_ITEM_TEXT_SHIFT;
    if (!(head & UT_ITEM_INLINE)) {
        item->id = text;
        return next;
    }
    item->text = (struct text){(const char *)next, text};
    return (size_t)(end - next) < text ? NULL : next + text;
}

static struct text text_of(struct track_event *event, const struct trace_process *process,
                           const struct item *item)
{
    if (item->id == 0)
        return item->text;
    const struct trace_entry *entry = trace_entry(process, item->id, UT_ENTRY_STRING);
    if (entry)
        return (struct text){(const char *)entry->body, entry->size};
    event->damaged = true;
    return (struct text){NULL, 0};
}

static const struct track *track_of(struct track_event_parser *parser, const struct trace_process *process,
                                    const struct item *item)
{
    const struct track *track =
        item->text.bytes
            ? tracks_inline(&parser->tracks, process, (const uint8_t *)item->text.bytes, item->text.size)
            : tracks_by_id(&parser->tracks, process, item->id);
    parser->event.damaged |= !track;
    return track;
}

static struct value number_value(enum value_type type, uint64_t number)
{
    return (struct value){.type = type, .as_uint = type == VALUE_BOOL ? number != 0 : number};
}

static struct value string_value(struct text text)
{
    return (struct value){.type = VALUE_STRING, .as_string = text.bytes ? text : (struct text){"", 0}};
}

static bool add_arg(struct track_event *event, struct text name, const struct item *item)
{
    const enum value_type type = (enum value_type)(VALUE_BOOL + (item->kind - UT_ITEM_ARG_BOOL));
    const struct value value =
        type == VALUE_STRING ? string_value((struct text){"", 0}) : number_value(type, item->number);
    return ARRAY_PUSH(&event->args, (struct value_item){name, value});
}

static bool add_interned(struct track_event *event, struct text text, uint64_t number)
{
    const struct track_interned interned = {string_value(text).as_string, (uint32_t)(number >> 32),
                                            (uint32_t)number};
    if ((uint64_t)interned.offset + UT_INTERNED_ID_SIZE <= event->fields.size)
        return ARRAY_PUSH(&event->interned, interned);
    event->damaged = true;
    return true;
}

/* False for want of memory. */
static bool apply(struct track_event_parser *parser, const struct trace_process *process,
                  const struct item *item)
{
    struct track_event *event = &parser->event;
    switch (item->kind) {
    case UT_ITEM_CATEGORY:
        event->category = text_of(event, process, item);
        break;
    case UT_ITEM_NAME:
        event->name = text_of(event, process, item);
        break;
    case UT_ITEM_TRACK:
        event->track = track_of(parser, process, item);
        break;
    case UT_ITEM_ANCESTOR:
        track_of(parser, process, item);
        break;
    case UT_ITEM_TIMESTAMP:
        event->stamp = TRACK_STAMP_FOREIGN;
        event->timestamp = item->number;
        break;
    case UT_ITEM_CLOCK:
        event->clock_id = (uint32_t)item->number;
        break;
    case UT_ITEM_CLOCK_NOW:
        parser->has_clock_now = true;
        parser->clock_now = item->number;
        break;
    case UT_ITEM_INT_VALUE:
        event->value = number_value(VALUE_INT, item->number);
        break;
    case UT_ITEM_DOUBLE_VALUE:
        event->value = number_value(VALUE_DOUBLE, item->number);
        break;
    case UT_ITEM_ARG_BOOL ... UT_ITEM_ARG_POINTER:
        return add_arg(event, text_of(event, process, item), item);
    case UT_ITEM_STRING_VALUE:
        if (event->args.count > 0 && event->args.items[event->args.count - 1].value.type == VALUE_STRING)
            event->args.items[event->args.count - 1].value = string_value(text_of(event, process, item));
        else
            event->damaged = true;
        break;
    case UT_ITEM_FLOW:
    case UT_ITEM_FLOW_END:
        return ARRAY_PUSH(&event->flows, (struct track_flow){item->number, item->kind == UT_ITEM_FLOW_END});
    case UT_ITEM_CORRELATION_ID:
        event->correlation = number_value(VALUE_UINT, item->number);
        break;
    case UT_ITEM_CORRELATION_TEXT:
        event->correlation = string_value(text_of(event, process, item));
        break;
    case UT_ITEM_FIELDS:
        event->fields = item->text;
        event->interned.count = 0;
        break;
    case UT_ITEM_INTERNED:
        return add_interned(event, text_of(event, process, item), item->number);
    case UT_ITEM_TRIMMED:
        event->trimmed = true;
        break;
    }
    return true;
}

/* The timestamp on the boot clock, or a negative number if that cannot be had. */
static __int128 stamp_boot_ns(const struct track_event_parser *parser, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    const __int128 timestamp = parser->event.timestamp;
    if (parser->has_clock_now)
        return record->boot_ns + timestamp - parser->clock_now;
    switch (parser->event.clock_id) {
    case UT_CLOCK_UNSET:
    case UT_CLOCK_BOOT:
    case UT_CLOCK_INCREMENTAL:
        return timestamp - process->clock.boot_ahead_ns;
    case UT_CLOCK_REALTIME:
    case UT_CLOCK_REALTIME_COARSE:
        return timestamp - process->clock.real_ahead_ns - process->clock.real_offset_ns;
    case UT_CLOCK_MONOTONIC:
    case UT_CLOCK_MONOTONIC_COARSE:
        return timestamp - process->clock.monotonic_ahead_ns +
               clock_map_suspended_ns(&process->clock, record->boot_ns);
    case UT_CLOCK_TSC:
        if (process->identity.counter_kind == UT_COUNTER_TSC)
            return clock_map_boot_ns(&process->clock, parser->event.timestamp);
        return -1;
    default:
        return -1;
    }
}

static void convert_stamp(struct track_event_parser *parser, const struct record *record)
{
    const __int128 boot_ns = stamp_boot_ns(parser, record);
    if (clock_clamp(boot_ns) != boot_ns)
        return;
    parser->event.stamp = TRACK_STAMP_CONVERTED;
    parser->event.boot_ns = (int64_t)boot_ns;
    parser->event.time_ns = clock_clamp(boot_ns + record->time_ns - record->boot_ns);
}

static bool report_damage(struct track_event_parser *parser, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    const uint32_t known = table_count(&parser->damaged_processes);
    const uint32_t number = table_add(&parser->damaged_processes, &process->number, sizeof process->number);
    if (number == known)
        diag_damage(parser->diag,
                    "%s: thread %" PRIu32 ", record %" PRIu64 ": a part of this track event, and perhaps of "
                    "later ones, is malformed or missing from the catalog",
                    trace_newest_dump(process)->path, record->tid, record->sequence);
    return number != TABLE_NONE;
}

static void reset(struct track_event_parser *parser, const struct record *record)
{
    struct track_event *event = &parser->event;
    event->type =
        record->buffer_type <= UT_EVENT_STATE ? (enum ut_event_type)record->buffer_type : UT_EVENT_UNKNOWN;
    event->category = event->name = event->fields = (struct text){NULL, 0};
    event->track = NULL;
    event->time_ns = record->time_ns;
    event->boot_ns = record->boot_ns;
    event->stamp = TRACK_STAMP_NONE;
    event->clock_id = UT_CLOCK_BOOT;
    event->timestamp = 0;
    event->value = event->correlation = (struct value){.type = VALUE_NONE};
    event->args.count = event->flows.count = event->interned.count = 0;
    event->trimmed = false;
    event->damaged = record->length > record->size;
    parser->has_clock_now = false;
}

const struct track_event *track_event_parse(struct track_event_parser *parser, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    struct track_event *event = &parser->event;
    reset(parser, record);

    bool ok = true;
    const uint8_t *end = record->payload + record->size;
    for (const uint8_t *next = record->payload; ok && next != end;) {
        struct item item;
        next = read_item(next, end, &item);
        if (!next) {
            event->damaged = true;
            break;
        }
        ok = apply(parser, process, &item);
    }
    if (!event->track)
        event->track = tracks_thread(&parser->tracks, process, record->tid);
    if (event->stamp != TRACK_STAMP_NONE)
        convert_stamp(parser, record);
    if (!ok || parser->tracks.out_of_memory || (event->damaged && !report_damage(parser, record))) {
        diag_no_memory(parser->diag);
        return NULL;
    }
    return event;
}
