#include "decoder/reader/perf/events.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    EVENTS_MAX = 1 << 16,
    FLAG_INHERIT = 1,
    FLAG_SAMPLE_ID_ALL = 18,
    UPDATE_NAME = 2,
};

/* Big-endian compilers fill a bit-field from the top of each byte. */
static bool has_flag(const uint8_t *flags, unsigned bit, bool swapped)
{
    return flags[bit / 8] >> (swapped ? 7 - bit % 8 : bit % 8) & 1;
}

void perf_add_event_id(struct perf_recording *recording, uint64_t id, size_t event)
{
    uint32_t *index = table_put(&recording->event_ids, &id, sizeof id);
    recording->failed |= !index;
    if (index)
        *index = (uint32_t)event;
}

void perf_add_event(struct perf_recording *recording, struct cursor attr, struct cursor ids)
{
    if (recording->events.count == EVENTS_MAX) {
        diag_error(recording->diag, "%s: it has more than %d events", recording->path, EVENTS_MAX);
        recording->failed = true;
        return;
    }
    /* Fields that an older writer lacks read as 0. */
    struct perf_event event = {.type = cursor_u32(&attr)};
    cursor_u32(&attr); /* Its size. */
    event.config = cursor_u64(&attr);
    event.period = cursor_u64(&attr);
    event.sample_type = cursor_u64(&attr);
    event.read_format = cursor_u64(&attr);
    uint8_t flags[8];
    cursor_copy(&attr, flags, sizeof flags);
    event.inherit = has_flag(flags, FLAG_INHERIT, attr.swapped);
    event.sample_id_all = has_flag(flags, FLAG_SAMPLE_ID_ALL, attr.swapped);
    cursor_take(&attr, 3, sizeof(uint64_t)); /* Wake-up and breakpoint settings. */
    event.branch_type = cursor_u64(&attr);
    event.user_registers = cursor_u64(&attr);
    while (ids.left >= sizeof(uint64_t))
        perf_add_event_id(recording, cursor_u64(&ids), recording->events.count);
    recording->failed |= !ARRAY_PUSH(&recording->events, event);
}

struct perf_event *perf_event_with_id(const struct perf_recording *recording, uint64_t id)
{
    const uint32_t *index = table_get(&recording->event_ids, &id, sizeof id);
    return index ? &recording->events.items[*index] : NULL;
}

void perf_update_event(struct perf_recording *recording, struct cursor update)
{
    const uint64_t kind = cursor_u64(&update);
    struct perf_event *event = perf_event_with_id(recording, cursor_u64(&update));
    if (kind == UPDATE_NAME && event)
        event->name = perf_keep_text(recording, update);
}

void perf_name_events(struct perf_recording *recording, struct cursor *descriptions)
{
    const uint32_t count = cursor_u32(descriptions), attr_size = cursor_u32(descriptions);
    for (uint32_t i = 0; i < count; i++) {
        cursor_take(descriptions, attr_size, 1);
        const uint32_t id_count = cursor_u32(descriptions);
        const struct cursor name = cursor_counted(descriptions);
        struct cursor ids = cursor_take(descriptions, id_count, sizeof(uint64_t));
        if (descriptions->overrun)
            break;
        struct perf_event *event = id_count > 0 ? perf_event_with_id(recording, cursor_u64(&ids)) : NULL;
        if (!event && i < recording->events.count)
            event = &recording->events.items[i];
        if (event)
            event->name = perf_keep_text(recording, name);
    }
}

static const char *derived_name(struct perf_recording *recording, const struct perf_event *event)
{
    static const char *const hardware[] = {"cpu-cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branch-instructions",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cpu-cycles"};
    static const char *const software[] = {
        "cpu-clock",       "task-clock",      "page-faults",      "context-switches", "cpu-migrations",
        "page-faults-min", "page-faults-maj", "alignment-faults", "emulation-faults", "dummy"};
    char name[64];
    if (event->type == EVENT_HARDWARE && event->config < COUNT_OF(hardware))
        snprintf(name, sizeof name, "%s%s", recording->is_hiperf ? "hw-" : "", hardware[event->config]);
    else if (event->type == EVENT_SOFTWARE && event->config < COUNT_OF(software))
        snprintf(name, sizeof name, "%s%s", recording->is_hiperf ? "sw-" : "", software[event->config]);
    else
        snprintf(name, sizeof name, "event-%" PRIu32 "-0x%" PRIx64, event->type, event->config);
    return perf_keep_string(recording, name);
}

void perf_finish_events(struct perf_recording *recording)
{
    if (recording->events.count > 1 &&
        !(recording->events.items[0].sample_type & (SAMPLE_ID | SAMPLE_IDENTIFIER)))
        diag_warning(recording->diag,
                     "%s: its samples do not say which event they belong to; all go to the first",
                     recording->path);
    for (size_t i = 0; i < recording->events.count; i++) {
        struct perf_event *event = &recording->events.items[i];
        if (!event->name || *event->name == '\0')
            event->name = derived_name(recording, event);
    }
}

static uint64_t count_fields(const struct perf_event *event, uint64_t fields)
{
    uint64_t count = 0;
    for (fields &= event->sample_type; fields; fields &= fields - 1)
        count++;
    return count;
}

/* The writer keeps the id at one place for all events, so the first event says where. */
const struct perf_event *perf_event_of_sample(const struct perf_recording *recording, struct cursor sample)
{
    const struct perf_event *first = &recording->events.items[0];
    if (recording->events.count == 1 || !(first->sample_type & (SAMPLE_ID | SAMPLE_IDENTIFIER)))
        return first;
    if (!(first->sample_type & SAMPLE_IDENTIFIER))
        cursor_take(&sample, count_fields(first, SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR), 8);
    const uint64_t id = cursor_u64(&sample);
    return id == 0 ? first : perf_event_with_id(recording, id);
}

static uint64_t word_from_end(struct cursor body, uint64_t words)
{
    cursor_take(&body, body.left - words * sizeof(uint64_t), 1);
    return cursor_u64(&body);
}

uint64_t perf_record_time(const struct perf_recording *recording, const struct perf_record *record)
{
    if (recording->events.count == 0 || !recording->events.items[0].sample_id_all)
        return 0;
    /* Without an identifier at the end, all events have the same layout. */
    const struct perf_event *event = &recording->events.items[0];
    if (recording->events.count > 1 && event->sample_type & SAMPLE_IDENTIFIER)
        event = perf_event_with_id(recording, word_from_end(record->body, 1));
    if (!event || !(event->sample_type & SAMPLE_TIME))
        return 0;
    return word_from_end(record->body, count_fields(event, SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID |
                                                               SAMPLE_CPU | SAMPLE_IDENTIFIER));
}
