/* Takes in one result of the ftrace plugin: statistics, symbols, clocks and names, and where its events are.
 */
#include <inttypes.h>

#include "decoder/reader/htrace/events.h"
#include "decoder/reader/htrace/scan.h"
#include "decoder/support/progress.h"

enum {
    RESULT_STATS = WIRE_TAG(1, UT_WIRE_LEN),
    RESULT_BATCH = WIRE_TAG(2, UT_WIRE_LEN),
    RESULT_SYMBOL = WIRE_TAG(5, UT_WIRE_LEN),
    RESULT_CLOCK = WIRE_TAG(6, UT_WIRE_LEN),
    RESULT_KERNEL_RELEASE = WIRE_TAG(7, UT_WIRE_LEN),
    RESULT_THREAD = WIRE_TAG(8, UT_WIRE_LEN),

    STATS_PHASE = 1,
    STATS_CPU = WIRE_TAG(2, UT_WIRE_LEN),
    STATS_TRACE_CLOCK = 3,

    CPU_STATS_CPU = 1,
    CPU_STATS_ENTRIES = 2,
    CPU_STATS_OVERRUN = 3,
    CPU_STATS_COMMIT_OVERRUN = 4,
    CPU_STATS_DROPPED = 8,
    CPU_STATS_READ_EVENTS = 9,

    CLOCK_ID = 1,
    CLOCK_TIME = 2,
    TIME_SECONDS = 1,
    TIME_NS = 2,

    /* Of both a symbol and a thread. */
    NAME_KEY = 1,
    NAME_TEXT = 2,

    BATCH_CPU = WIRE_TAG(1, UT_WIRE_VARINT),
    BATCH_OVERWRITTEN = WIRE_TAG(3, UT_WIRE_VARINT),

    SMALL_FIELDS = 10,
    EVENTS_PER_PROGRESS = 1 << 16,
};

/* The varints and strings of a message with few fields, by field number. */
struct small_message {
    uint64_t numbers[SMALL_FIELDS];
    struct wire_reader texts[SMALL_FIELDS];
};

static bool read_small(struct wire_reader message, struct small_message *small)
{
    for (size_t i = 0; i < SMALL_FIELDS; i++) {
        small->numbers[i] = 0;
        small->texts[i] = (struct wire_reader){message.next, message.next};
    }
    for (struct wire_field field; wire_read_field(&message, &field);) {
        const uint32_t number = wire_number(field.tag);
        if (number < SMALL_FIELDS && wire_type(field.tag) == UT_WIRE_VARINT)
            small->numbers[number] = field.value;
        else if (number < SMALL_FIELDS && wire_type(field.tag) == UT_WIRE_LEN)
            small->texts[number] = wire_content(&field);
    }
    return wire_is_done(&message);
}

/* `number` is below HTRACE_CPUS_MAX. Null for want of memory. */
static struct htrace_cpu *cpu_numbered(struct htrace *file, uint64_t number)
{
    while (file->cpus.count <= number) {
        if (!ARRAY_PUSH(&file->cpus, (struct htrace_cpu){0})) {
            windowed_store_no_memory(&file->store);
            return NULL;
        }
    }
    return &file->cpus.items[number];
}

/* The take_ functions are false if the message is malformed. */
static bool take_stats(struct htrace *file, struct wire_reader message)
{
    struct small_message stats, counters;
    if (!read_small(message, &stats))
        return false;
    const uint64_t phase = stats.numbers[STATS_PHASE];
    if (phase >= HTRACE_PHASES)
        return true;
    uint64_t read_events = 0;
    uint32_t cpu_count = 0;
    for (struct wire_field field; wire_read_field(&message, &field);) {
        if (field.tag != STATS_CPU)
            continue;
        if (!read_small(wire_content(&field), &counters) ||
            counters.numbers[CPU_STATS_CPU] >= HTRACE_CPUS_MAX)
            return false;
        struct htrace_cpu *cpu = cpu_numbered(file, counters.numbers[CPU_STATS_CPU]);
        if (!cpu)
            return false;
        cpu->stats[phase] = (struct htrace_cpu_stats){
            .present = true,
            .entries = counters.numbers[CPU_STATS_ENTRIES],
            .overrun = counters.numbers[CPU_STATS_OVERRUN],
            .commit_overrun = counters.numbers[CPU_STATS_COMMIT_OVERRUN],
            .dropped = counters.numbers[CPU_STATS_DROPPED],
            .read_events = counters.numbers[CPU_STATS_READ_EVENTS],
        };
        read_events += counters.numbers[CPU_STATS_READ_EVENTS];
        cpu_count++;
    }
    file->has_stats[phase] = true;
    file->read_events[phase] = read_events;
    file->stats_cpu_count = MAX(file->stats_cpu_count, cpu_count);
    if (wire_size(stats.texts[STATS_TRACE_CLOCK]) > 0)
        htrace_copy_text(file->trace_clock, sizeof file->trace_clock, stats.texts[STATS_TRACE_CLOCK]);
    return true;
}

static bool take_clock(struct htrace *file, struct wire_reader message)
{
    struct small_message clock, time;
    if (!read_small(message, &clock) || !read_small(clock.texts[CLOCK_TIME], &time))
        return false;
    const uint64_t index = clock.numbers[CLOCK_ID] - 1;
    if (index < HTRACE_CLOCKS)
        file->clocks_ns[index] =
            (uint32_t)time.numbers[TIME_SECONDS] * UINT64_C(1000000000) + (uint32_t)time.numbers[TIME_NS];
    return true;
}

static bool take_name(struct htrace *file, struct wire_reader message, bool is_symbol)
{
    struct small_message fields;
    if (!read_small(message, &fields))
        return false;
    const struct htrace_name name = {
        is_symbol ? fields.numbers[NAME_KEY] : (uint32_t)fields.numbers[NAME_KEY], file->name_text.count};
    const size_t size = wire_size(fields.texts[NAME_TEXT]);
    /* A kernel that hides its addresses lists every symbol at 0. */
    if (name.key == 0 || size == 0)
        return true;
    if (!ARRAY_RESERVE(&file->name_text, name.text + size + 1) ||
        !(is_symbol ? ARRAY_PUSH(&file->symbols, name) : ARRAY_PUSH(&file->threads, name)))
        return windowed_store_no_memory(&file->store);
    htrace_copy_text(file->name_text.items + name.text, size + 1, fields.texts[NAME_TEXT]);
    file->name_text.count += size + 1;
    return true;
}

static void index_batch(struct htrace *file, struct htrace_cpu *cpu, struct htrace_span batch,
                        uint64_t events)
{
    if (!ARRAY_RESERVE(&cpu->batches, cpu->batches.count + WIRE_HEAD_MAX + WIRE_SLACK)) {
        windowed_store_no_memory(&file->store);
        return;
    }
    uint8_t *to = ut_put_varint(cpu->batches.items + cpu->batches.count, batch.start - cpu->batches_end);
    cpu->batches.count = (size_t)(ut_put_varint(to, htrace_span_size(batch)) - cpu->batches.items);
    cpu->batches_end = batch.end;
    cpu->events += events;
    file->events += events;
}

static void scan_batch(struct htrace *file, struct store_window *window, struct htrace_span batch,
                       bool salvaging)
{
    struct windowed_store *store = &file->store;
    uint64_t number = 0, overwritten = 0, events = 0, bad_events = 0, good_end = batch.start;
    struct htrace_span rest = batch;
    for (struct htrace_field field; htrace_next_field(window, &rest, &field) && !field.is_cut;) {
        struct wire_reader event;
        if (field.tag == BATCH_CPU) {
            number = field.value;
        } else if (field.tag == BATCH_OVERWRITTEN) {
            overwritten = field.value;
        } else if (field.tag == HTRACE_BATCH_EVENT) {
            if (!htrace_load_field(window, &field, &event) || !htrace_event_is_sound(event))
                bad_events++;
            else if ((file->events + ++events) % EVENTS_PER_PROGRESS == 0)
                progress_show("reading", rest.start, store->size);
            /* SHA-256 mostly waits for its own results. In small steps it runs beside the check. */
            htrace_hash_until(file, window, htrace_whole_blocks(file, rest.start));
        }
        good_end = rest.start;
    }
    if (store->failed)
        return;
    if (number >= HTRACE_CPUS_MAX) {
        diag_damage(store->diag,
                    "%s: the batch at byte %" PRIu64 " names CPU %" PRIu64
                    ", and the limit is %d CPUs: %" PRIu64 " events are lost",
                    store->name, batch.start, number, HTRACE_CPUS_MAX, events + bad_events);
        return;
    }
    if (bad_events > 0 && !salvaging)
        diag_damage(store->diag,
                    "%s: batch of CPU %" PRIu64 " at byte %" PRIu64 ": %" PRIu64
                    " events are lost, being malformed or over %d MiB",
                    store->name, number, batch.start, bad_events, HTRACE_MESSAGE_MAX >> 20);
    if (good_end < batch.end && !salvaging)
        diag_damage(store->diag,
                    "%s: batch of CPU %" PRIu64 " is damaged at byte %" PRIu64 ": its last %" PRIu64
                    " bytes are lost",
                    store->name, number, good_end, batch.end - good_end);
    struct htrace_cpu *cpu = cpu_numbered(file, number);
    if (!cpu)
        return;
    cpu->overwritten += overwritten;
    cpu->has_bad_events |= bad_events > 0;
    if (events > 0)
        index_batch(file, cpu, (struct htrace_span){batch.start, good_end}, events);
}

static bool take_part(struct htrace *file, struct store_window *window, const struct htrace_field *field)
{
    struct wire_reader content;
    switch (field->tag) {
    case RESULT_STATS:
        return htrace_load_field(window, field, &content) && take_stats(file, content);
    case RESULT_CLOCK:
        return htrace_load_field(window, field, &content) && take_clock(file, content);
    case RESULT_SYMBOL:
    case RESULT_THREAD:
        return htrace_load_field(window, field, &content) &&
               take_name(file, content, field->tag == RESULT_SYMBOL);
    case RESULT_KERNEL_RELEASE:
        if (!htrace_load_field(window, field, &content))
            return false;
        if (wire_size(content) > 0)
            htrace_copy_text(file->kernel_release, sizeof file->kernel_release, content);
        return true;
    default:
        return true;
    }
}

void htrace_scan_result(struct htrace *file, struct store_window *window, struct htrace_span result,
                        bool salvaging)
{
    struct windowed_store *store = &file->store;
    uint64_t good_end = result.start;
    for (struct htrace_field field; !store->failed && htrace_next_field(window, &result, &field);) {
        if (field.tag == RESULT_BATCH && (salvaging || !field.is_cut))
            scan_batch(file, window, field.content, salvaging);
        if (field.is_cut)
            break;
        if (!take_part(file, window, &field) && !salvaging && !store->failed)
            diag_damage(store->diag,
                        "%s: the statistics, clock or name at byte %" PRIu64 " is damaged: %" PRIu64
                        " bytes are lost",
                        store->name, good_end, result.start - good_end);
        good_end = result.start;
    }
    if (good_end < result.end && !salvaging && !store->failed)
        diag_damage(store->diag,
                    "%s: an ftrace result is damaged at byte %" PRIu64 ": its last %" PRIu64
                    " bytes are lost",
                    store->name, good_end, result.end - good_end);
}
