#include "decoder/reader/dumps/kept_records.h"

#include <stdlib.h>

struct __attribute__((packed)) item {
    uint32_t size;
    struct ut_kept_record kept;
};

bool kept_take_entry(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size)
{
    uint32_t whole = 0;
    for (struct item item; size - whole >= sizeof item; whole += (uint32_t)sizeof item + item.size) {
        memcpy(&item, body + whole, sizeof item);
        if (item.size > size - whole - sizeof item)
            break;
    }
    if (whole == 0)
        return size == 0;
    if (!ARRAY_RESERVE(&draft->kept, draft->kept.count + whole))
        return trace_no_memory(trace);
    memcpy(draft->kept.items + draft->kept.count, body, whole);
    draft->kept.count += whole;
    return whole == size;
}

/* Of one record, the copy from the newest dump comes first. */
static int by_sequence(const void *left, const void *right)
{
    const struct trace_kept *a = *(struct trace_kept *const *)left, *b = *(struct trace_kept *const *)right;
    return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence) : COMPARE(b->seen_ns, a->seen_ns);
}

static void compact(struct trace_lane *lane)
{
    ARRAY_SORT(&lane->kept, by_sequence);
    size_t count = 0;
    for (size_t i = 0; i < lane->kept.count; i++) {
        if (count > 0 && lane->kept.items[i]->sequence == lane->kept.items[count - 1]->sequence)
            free(lane->kept.items[i]);
        else
            lane->kept.items[count++] = lane->kept.items[i];
    }
    lane->kept.count = count;
}

static bool add_record(struct trace_lane *lane, const struct item *item, const uint8_t *payload,
                       int64_t seen_ns)
{
    /* Many dumps hold the same records, which must not cost memory for each. */
    if (lane->kept.count == lane->kept.capacity) {
        compact(lane);
        if (!ARRAY_RESERVE(&lane->kept, 2 * lane->kept.count + 1))
            return false;
    }
    struct trace_kept *kept = malloc(sizeof *kept + item->size);
    if (!kept)
        return false;
    *kept =
        (struct trace_kept){.sequence = item->kept.sequence, .seen_ns = seen_ns, .header = item->kept.record};
    memcpy(kept->payload, payload, item->size);
    lane->kept.items[lane->kept.count++] = kept;
    return true;
}

/* Lanes of exited threads are given up while their kept records stay, so the object's shared lane stands in.
 */
static struct ut_lane_info describe_lane(const struct ut_lane_info *shared, const struct item *item)
{
    return (struct ut_lane_info){.id = item->kept.lane_id,
                                 .object = shared->object,
                                 .tid = item->kept.record.origin & UT_ORIGIN_TID_MASK,
                                 .flags = (shared->flags & UT_LANE_OBJECT_DESTROYED) | UT_LANE_THREAD_EXITED,
                                 .node = UT_NODE_UNKNOWN,
                                 .writer_node = UT_NODE_UNKNOWN};
}

static bool join_items(struct trace *trace, struct dump_draft *draft, const struct table *objects)
{
    struct trace_dump *dump = &draft->dump;
    size_t lost = 0;
    struct item item;
    for (size_t at = 0; at < draft->kept.count; at += sizeof item + item.size) {
        memcpy(&item, draft->kept.items + at, sizeof item);
        const uint64_t handle = item.kept.handle;
        const struct ut_lane_info *const *object = table_get(objects, &handle, sizeof handle);
        if (!object ||
            item.size != ut_payload_bytes(item.kept.record.length, (*object)->object.payload_size) ||
            item.kept.sequence > INT64_MAX) {
            lost++;
            continue;
        }
        const struct ut_lane_info info = describe_lane(*object, &item);
        struct trace_lane *lane = trace_find_lane(trace, dump->process, &info);
        if (!lane || !add_record(lane, &item, draft->kept.items + at + sizeof item, dump->cause.taken_ns))
            return false;
        dump->kept_records++;
    }
    if (lost > 0)
        trace_report_loss(trace, dump, "%zu kept records are lost, since they fit no object's description",
                          lost);
    return true;
}

bool kept_join(struct trace *trace, struct dump_draft *draft)
{
    struct table objects = {.value_size = sizeof(struct ut_lane_info *)};
    bool joined = true;
    for (size_t i = 0; joined && draft->kept.count > 0 && i < draft->dump.lanes.count; i++) {
        const struct ut_lane_info *info = &draft->dump.lanes.items[i].info;
        const struct ut_lane_info **object =
            table_put(&objects, &info->object.handle, sizeof info->object.handle);
        joined = object != NULL;
        if (object)
            *object = info;
    }
    joined = joined && join_items(trace, draft, &objects);
    table_release(&objects);
    return joined;
}

/* When each object was last dumped. An event's dump holds only some. */
static bool list_last_dumps(const struct trace_process *process, struct table *times)
{
    for (size_t i = 0; i < process->dumps.count; i++) {
        const struct trace_dump *dump = process->dumps.items[i];
        for (size_t k = 0; k < dump->lanes.count; k++) {
            int64_t *time_ns = table_put(times, &dump->lanes.items[k].info.object.handle, sizeof(uint64_t));
            if (!time_ns)
                return false;
            *time_ns = dump->cause.taken_ns;
        }
    }
    return true;
}

bool kept_settle(struct trace_process *process)
{
    struct table times = {.value_size = sizeof(int64_t)};
    bool settled = true;
    for (size_t i = 0; settled && i < process->lanes.count; i++) {
        struct trace_lane *lane = process->lanes.items[i];
        if (lane->kept.count == 0)
            continue;
        compact(lane);
        settled = table_count(&times) > 0 || list_last_dumps(process, &times);
        const int64_t *last_ns = table_get(&times, &lane->info.object.handle, sizeof(uint64_t));
        for (size_t k = 0; k < lane->kept.count; k++)
            lane->kept.items[k]->is_released = last_ns && lane->kept.items[k]->seen_ns < *last_ns;
    }
    table_release(&times);
    return settled;
}
