#include "decoder/reader/timeline/device_clocks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "schema/span_format.h"

/* A stretch of pairs in which the device's clock only rose. A reset, or a wrap of its counter, starts the
 * next. */
struct stretch {
    const struct ut_clock_pair *first;
    const struct ut_clock_pair *last;
};

struct device_clock {
    bool is_loaded;
    ARRAY_OF(struct ut_clock_pair) pairs;
    ARRAY_OF(struct stretch) stretches;
    double usual_rate; /* Nanoseconds for a tick, over the longest stretch; 0 if that has a single pair. */
    const struct ut_clock_pair *hint; /* Where the last time was found. */
};

void device_clocks_release(struct device_clocks *clocks)
{
    for (uint32_t i = 0; i < table_count(&clocks->clocks); i++) {
        const struct device_clock *clock = table_value(&clocks->clocks, i);
        free(clock->pairs.items);
        free(clock->stretches.items);
    }
    table_release(&clocks->clocks);
    record_types_release(&clocks->types);
}

bool layout_has_device_time(const struct ut_layout *layout)
{
    for (uint32_t i = 0; layout && i < layout->field_count; i++)
        if (layout->fields[i].clock || layout_has_device_time(layout->fields[i].nested))
            return true;
    return false;
}

static int by_host_time(const void *left, const void *right)
{
    const struct ut_clock_pair *a = left, *b = right;
    return a->boot_ns != b->boot_ns ? COMPARE(a->boot_ns, b->boot_ns) : COMPARE(a->ticks, b->ticks);
}

static bool gather_pairs(struct device_clock *clock, const struct trace_process *process, const char *name)
{
    for (size_t i = 0; i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        if (entry->kind != UT_ENTRY_DEVICE_CLOCK || strcmp((const char *)entry->body, name) != 0)
            continue;
        struct ut_clock_pair pair;
        for (size_t at = UT_CLOCK_NAME_SIZE; at + sizeof pair <= entry->size; at += sizeof pair) {
            memcpy(&pair, entry->body + at, sizeof pair);
            if (pair.check != ut_clock_pair_check(&pair))
                continue;
            pair.boot_ns = clock_clamp((__int128)pair.boot_ns - process->clock.boot_ahead_ns);
            if (!ARRAY_PUSH(&clock->pairs, pair))
                return false;
        }
    }
    ARRAY_SORT(&clock->pairs, by_host_time);
    return true;
}

static double rate_between(const struct ut_clock_pair *a, const struct ut_clock_pair *b)
{
    return (double)(b->boot_ns - a->boot_ns) / (double)((__int128)b->ticks - a->ticks);
}

/* A small step back is no reset: one thread was held up between reading the device and calling. */
static bool divide(struct device_clock *clock)
{
    struct ut_clock_pair *kept = clock->pairs.items;
    int64_t longest_ns = 0;
    for (size_t i = 0; i < clock->pairs.count; i++) {
        const struct ut_clock_pair pair = clock->pairs.items[i];
        struct stretch *stretch = i > 0 ? &clock->stretches.items[clock->stretches.count - 1] : NULL;
        const bool rises = stretch && pair.ticks > stretch->last->ticks;
        if (stretch && !rises &&
            pair.ticks >= stretch->last->ticks - (stretch->last->ticks - stretch->first->ticks) / 2)
            continue;
        *kept = pair;
        if (rises)
            stretch->last = kept;
        else if (!ARRAY_PUSH(&clock->stretches, (struct stretch){kept, kept}))
            return false;
        kept++;
        if (rises && pair.boot_ns - stretch->first->boot_ns > longest_ns) {
            longest_ns = pair.boot_ns - stretch->first->boot_ns;
            clock->usual_rate = rate_between(stretch->first, stretch->last);
        }
    }
    return true;
}

static double rate_of_unit(const char *unit)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i]) == 0)
            return pow(1000, (double)i);
    return 0;
}

/* Null if the clock cannot be converted. */
static struct device_clock *clock_of(struct device_clocks *clocks, const struct trace_process *process,
                                     const struct ut_field *field)
{
    const uint64_t key[] = {process->number, ut_hash(field->clock, strlen(field->clock))};
    clocks->clocks.value_size = sizeof(struct device_clock);
    struct device_clock *clock = table_put(&clocks->clocks, key, sizeof key);
    if (!clock || (!clock->is_loaded && !(gather_pairs(clock, process, field->clock) && divide(clock)))) {
        diag_no_memory(clocks->trace->diag);
        return NULL;
    }
    clock->is_loaded = true;
    if (clock->usual_rate == 0)
        clock->usual_rate = rate_of_unit(field->unit);
    if (clock->stretches.count > 0 && clock->usual_rate != 0)
        return clock;
    if (trace_is_news(clocks->trace, key[1], key[0]))
        diag_warning(clocks->trace->diag,
                     "%s: process %" PRIu32
                     " did not call UtraceClockSync twice for the clock '%s' of field '%s', so "
                     "its records stand at the times when they were made",
                     trace_newest_dump(process)->path, process->identity.pid, field->clock, field->name);
    return NULL;
}

/* The last pair of the stretch that is not after the value, or else its first. */
static const struct ut_clock_pair *search(const struct stretch *stretch, __int128 value, bool is_ticks)
{
    const struct ut_clock_pair *later = stretch->first + 1;
    return stretch->first + BISECT((size_t)(stretch->last - stretch->first), at,
                                   (is_ticks ? (__int128)later[at].ticks : later[at].boot_ns) <= value);
}

/* Between two pairs, a straight line. Beyond the last, the rate over as long a time before it; and so for the
 * first. */
static double offset_ns(struct device_clock *clock, const struct stretch *stretch, __int128 ticks,
                        int64_t origin_ns)
{
    const struct ut_clock_pair *pair = clock->hint, *other;
    if (!pair || pair < stretch->first || pair >= stretch->last || ticks < pair->ticks ||
        ticks >= pair[1].ticks)
        pair = clock->hint = search(stretch, ticks, true);
    if (ticks < pair->ticks)
        other = search(stretch, 2 * (__int128)pair->ticks - ticks, true);
    else
        other = pair < stretch->last ? pair : search(stretch, 2 * (__int128)pair->ticks - ticks - 1, true);
    other += other < stretch->last && other >= pair;
    const double rate = other == pair ? clock->usual_rate : rate_between(pair, other);
    return (double)(pair->boot_ns - origin_ns) + (double)(ticks - pair->ticks) * rate;
}

/* A field narrower than the clock holds its low bits, of the moment nearest to when it was recorded. */
static __int128 widen(const struct device_clock *clock, const struct stretch *stretch,
                      const struct value *value, int64_t boot_ns)
{
    const unsigned spare = 64U - value->column->bits;
    if (spare == 0)
        return value->as_uint;
    const struct ut_clock_pair *near = search(stretch, boot_ns, false);
    const __int128 now =
        near->ticks +
        (__int128)fmax(fmin((double)(boot_ns - near->boot_ns) / clock->usual_rate, 0x1p64), -0x1p64);
    return now + ((int64_t)((value->as_uint - (uint64_t)now) << spare) >> spare);
}

static void look_up(struct device_clocks *clocks, struct clock_use *use)
{
    if (!layout_has_device_time(use->layout))
        return;
    const struct record_type *type = record_types_get(&clocks->types, use->layout);
    if (!type)
        diag_no_memory(clocks->trace->diag);
    for (uint32_t i = 0; type && !use->column && i < type->columns.count; i++) {
        const struct column *column = &type->columns.items[i];
        if (column->field->clock && !column->is_list &&
            (column->type == VALUE_UINT || column->type == VALUE_INT))
            use->column = column;
    }
    use->clock = use->column ? clock_of(clocks, use->process, use->column->field) : NULL;
}

int64_t device_time(struct device_clocks *clocks, const struct record *record)
{
    const struct ut_layout *layout = record->layout;
    const struct trace_process *process = record->lane->process;
    struct clock_use *use =
        &clocks->cache[((uintptr_t)layout * UINT64_C(0x9e3779b97f4a7c15) >> 48) % CACHED_CLOCKS];
    if (use->layout != layout || (use->column && use->process != process)) {
        *use = (struct clock_use){layout, .process = process};
        look_up(clocks, use);
    }
    struct device_clock *clock = use->clock;
    if (!clock || !use->column)
        return record->time_ns;
    record_view_open(&clocks->view, record, NULL);
    const struct value value = column_value(use->column, &clocks->view);
    /* A device that has not written the field leaves a zero. */
    if (value.type == VALUE_NONE ||
        (value.as_uint == 0 && use->column->bits == 64 && clock->pairs.items[0].ticks != 0))
        return record->time_ns;
    const size_t after =
        BISECT(clock->stretches.count, at, clock->stretches.items[at].first->boot_ns <= record->boot_ns);
    /* Around a reset, the right reading is the one that puts the time nearest to the record's. */
    double best_ns = 0x1p62;
    for (size_t i = after > 2 ? after - 2 : 0; i <= after && i < clock->stretches.count; i++) {
        const struct stretch *stretch = &clock->stretches.items[i];
        const double ns =
            offset_ns(clock, stretch, widen(clock, stretch, &value, record->boot_ns), record->boot_ns);
        const bool is_within = i + 1 == after && record->boot_ns <= stretch->last->boot_ns &&
                               ns >= (double)(stretch->first->boot_ns - record->boot_ns) && ns <= 0;
        best_ns = is_within || fabs(ns) < fabs(best_ns) ? ns : best_ns;
        if (is_within)
            break;
    }
    return fabs(best_ns) < 0x1p62 ? clock_clamp((__int128)record->time_ns + llround(best_ns))
                                  : record->time_ns;
}
