#include "decoder/reader/dumps/trace_process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/dumps/kept_records.h"
#include "decoder/reader/dumps/trace_index.h"
#include "schema/layout_codec.h"
#include "schema/track_event_format.h"

static int by_start(const void *left, const void *right)
{
    const struct trace_mapping *a = left, *b = right;
    const uint64_t start = trace_entry_module(a->entry)->start, other = trace_entry_module(b->entry)->start;
    return start != other ? COMPARE(start, other) : COMPARE(a->entry, b->entry);
}

static bool settle_modules(struct trace_process *process)
{
    for (size_t i = 0; i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        if (entry->kind == UT_ENTRY_MODULE && entry->size >= sizeof(struct ut_module) &&
            trace_entry_module(entry)->build_id_size <= UT_BUILD_ID_MAX &&
            !ARRAY_PUSH(&process->mappings, (struct trace_mapping){.entry = entry}))
            return false;
    }
    ARRAY_SORT(&process->mappings, by_start);
    uint64_t reach = 0;
    for (size_t i = 0; i < process->mappings.count; i++) {
        struct trace_mapping *mapping = &process->mappings.items[i];
        mapping->reach = reach = MAX(reach, trace_entry_module(mapping->entry)->end);
    }
    return true;
}

static bool settle_pairs(struct trace_process *process)
{
    struct table keys = {0};
    bool settled = true;
    for (size_t i = 0; settled && i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        const char *key = (const char *)entry->body;
        if (entry->kind != UT_ENTRY_PAIR || strlen(key) == entry->size)
            continue;
        const struct trace_pair pair = {key, key + strlen(key) + 1};
        const uint32_t number = table_add(&keys, key, strlen(key));
        if (number < process->pairs.count)
            process->pairs.items[number] = pair;
        else
            settled = number != TABLE_NONE && ARRAY_PUSH(&process->pairs, pair);
    }
    for (size_t i = 0; settled && i < process->lanes.count; i++) {
        struct ut_lane_info *lane = &process->lanes.items[i]->info;
        char key[32];
        const int length = snprintf(key, sizeof key, UT_THREAD_NAME_KEY "%" PRIu32, lane->tid);
        const uint32_t number = table_find(&keys, key, (size_t)length);
        if (number != TABLE_NONE)
            snprintf(lane->thread_name, sizeof lane->thread_name, "%s", process->pairs.items[number].value);
    }
    table_release(&keys);

    const char *text = trace_pair(process, "rank");
    char *end = NULL;
    const long long rank = text ? strtoll(text, &end, 10) : TRACE_NO_RANK;
    process->rank = end != text && *end == '\0' && rank >= 0 && rank <= UINT32_MAX ? rank : TRACE_NO_RANK;
    return settled;
}

static const struct ut_layout *find_layout(struct trace *trace, const struct trace_lane *lane, uint32_t id)
{
    const char *path = trace_newest_dump(lane->process)->path;
    const struct trace_entry *entry = trace_entry(lane->process, id, UT_ENTRY_LAYOUT);
    if (!entry) {
        if (trace_lane_has_records(lane))
            diag_damage(trace->diag, "%s: a layout of '%s' is missing; its records are shown as bytes", path,
                        lane->info.object.name);
        return NULL;
    }
    struct shared_body *body = table_value(&trace->index->bodies, entry->body_number);
    if (!body->decoded) {
        const char *refusal;
        body->decoded = true;
        body->layout = ut_layout_decode(entry->body, entry->size, &refusal);
        if (!body->layout)
            diag_damage(trace->diag,
                        "%s: a layout of '%s' is unreadable (%s); its records are shown as bytes", path,
                        lane->info.object.name, refusal);
    }
    return body->layout;
}

static int by_key(const void *left, const void *right)
{
    return COMPARE(((const struct trace_kind *)left)->key, ((const struct trace_kind *)right)->key);
}

/* Returns null, or what is wrong. A layout that another kind or an object has too is decoded once. */
static const char *read_kind(struct trace *trace, const struct trace_entry *entry, struct trace_kind *kind)
{
    const struct ut_kind_entry *fixed = (const void *)entry->body;
    if (entry->size < sizeof *fixed || fixed->layout_size > entry->size - sizeof *fixed)
        return "it is cut short";
    const char *function = (const char *)(fixed + 1) + fixed->layout_size;
    const char *end = (const char *)entry->body + entry->size, *file = function + strlen(function);
    *kind = (struct trace_kind){
        .key = fixed->key, .function = function, .file = file + (file < end), .line = fixed->line};
    struct shared_body *body = table_put(&trace->index->bodies, fixed + 1, fixed->layout_size);
    const char *refusal = body ? "its layout is malformed" : "out of memory";
    if (body && !body->decoded) {
        body->decoded = true;
        body->layout = ut_layout_decode(fixed + 1, fixed->layout_size, &refusal);
    }
    if (!body || !body->layout)
        return refusal;
    if (body->layout->name[0] == '\0')
        kind->arguments = body->layout;
    else
        kind->layout = kind->recorded_layout = body->layout;
    return NULL;
}

static bool settle_kinds(struct trace *trace, struct trace_process *process)
{
    for (size_t i = 0; i < process->entries.count; i++) {
        if (process->entries.items[i].kind != UT_ENTRY_KIND)
            continue;
        struct trace_kind kind;
        const char *refusal = read_kind(trace, &process->entries.items[i], &kind);
        if (refusal)
            diag_damage(trace->diag, "%s: the description of a kind of record is unreadable (%s)",
                        trace_newest_dump(process)->path, refusal);
        else if (!ARRAY_PUSH(&process->kinds, kind))
            return false;
    }
    ARRAY_SORT(&process->kinds, by_key);
    return true;
}

static int by_sequence(const void *left, const void *right)
{
    const struct trace_chunk *a = left, *b = right;
    if (a->first_sequence != b->first_sequence)
        return COMPARE(a->first_sequence, b->first_sequence);
    return a->place.store != b->place.store ? COMPARE(a->place.store, b->place.store)
                                            : COMPARE(a->place.offset, b->place.offset);
}

static void add_dump_counts(struct trace_lane *lane, const struct trace_dump_lane *newer)
{
    struct ut_lane_counts *counts = &lane->counts;
    const bool is_latest = newer->counts.written >= counts->written;
    if (is_latest) {
        lane->info = newer->info;
        counts->written = newer->counts.written;
        counts->torn = newer->counts.torn;
    }
    if (newer->counts.newest_counter == 0)
        return;
    if (counts->newest_counter == 0 || newer->counts.oldest_counter < counts->oldest_counter)
        counts->oldest_counter = newer->counts.oldest_counter;
    if (is_latest || counts->newest_counter == 0)
        counts->newest_counter = newer->counts.newest_counter;
}

static void settle_lane(struct trace *trace, struct trace_lane *lane)
{
    ARRAY_SORT(&lane->chunks, by_sequence);
    struct ut_lane_counts *counts = &lane->counts;
    uint64_t covered = 0;
    for (size_t i = 0; i < lane->chunks.count; i++) {
        const struct trace_chunk *chunk = &lane->chunks.items[i];
        const uint64_t end = chunk->first_sequence + chunk->count;
        if (end > covered) {
            counts->kept += end - MAX(chunk->first_sequence, covered);
            covered = end;
        }
    }
    counts->written = MAX(counts->written, counts->kept);
    counts->torn = MIN(counts->torn, counts->written - counts->kept);
    counts->overwritten = counts->written - counts->kept - counts->torn;
    const struct clock_map *clock = &lane->process->clock;
    if (counts->newest_counter != 0 &&
        clock->anchors.items[0].boot_ns - clock_map_boot_ns(clock, counts->newest_counter) >=
            CLOCK_JUMP_MIN_NS)
        trace_warn_of_jump(trace, lane->process);
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
        if (lane->info.object.layout_ids[type] != 0)
            lane->layouts[type] = find_layout(trace, lane, lane->info.object.layout_ids[type]);
    }
}

static int64_t find_fault(const struct trace_process *process)
{
    const struct trace_dump *dump = trace_newest_dump(process);
    if (dump->status.fault_signal != 0)
        return clock_map_real_ns(&process->clock, dump->status.fault_counter);
    uint64_t newest = 0;
    for (size_t i = 0; i < process->lanes.count; i++)
        newest = MAX(newest, process->lanes.items[i]->counts.newest_counter);
    if (dump->cause.liveness == UT_LIVENESS_ALIVE || newest == 0)
        return dump->cause.taken_ns;
    return clock_map_real_ns(&process->clock, newest);
}

static int by_time_taken(const void *left, const void *right)
{
    const struct trace_dump *a = *(struct trace_dump *const *)left, *b = *(struct trace_dump *const *)right;
    return a->cause.taken_ns != b->cause.taken_ns ? COMPARE(a->cause.taken_ns, b->cause.taken_ns)
                                                  : COMPARE(a->id, b->id);
}

static int by_lane_id(const void *left, const void *right)
{
    return COMPARE((*(struct trace_lane *const *)left)->info.id,
                   (*(struct trace_lane *const *)right)->info.id);
}

bool process_settle(struct trace *trace, struct trace_process *process)
{
    catalog_compact(&process->entries);
    clock_map_finish(&process->clock);
    ARRAY_SORT(&process->dumps, by_time_taken);
    if (process->clock.contradicted)
        trace_warn_of_jump(trace, process);
    ARRAY_SORT(&process->lanes, by_lane_id);
    for (size_t i = 0; i < process->dumps.count; i++) {
        const struct trace_dump *dump = process->dumps.items[i];
        for (size_t k = 0; k < dump->lanes.count; k++)
            add_dump_counts((struct trace_lane *)dump->lanes.items[k].lane, &dump->lanes.items[k]);
    }
    for (size_t i = 0; i < process->lanes.count; i++)
        settle_lane(trace, process->lanes.items[i]);
    process->fault_ns = find_fault(process);
    return kept_settle(process) && settle_kinds(trace, process) && settle_pairs(process) &&
           settle_modules(process);
}
