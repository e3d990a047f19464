#include "decoder/reader/timeline/losses.h"

#include <stdlib.h>
#include <sys/param.h>

#include "schema/call_site_format.h"

/* How far the dumps so far have followed a lane. */
struct progress {
    uint64_t written;
    int64_t until_ns;
};

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct loss *)a)->from_ns, ((const struct loss *)b)->from_ns);
}

bool losses_add(loss_set *losses, const loss_set *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!ARRAY_PUSH(losses, more->items[i]))
            return false;
    ARRAY_SORT(losses, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < losses->count; i++) {
        if (kept > 0 && losses->items[i].from_ns < losses->items[kept - 1].to_ns)
            losses->items[kept - 1].to_ns = MAX(losses->items[kept - 1].to_ns, losses->items[i].to_ns);
        else
            losses->items[kept++] = losses->items[i];
    }
    losses->count = kept;
    return true;
}

bool losses_between(const loss_set *losses, int64_t from_ns, int64_t to_ns)
{
    const size_t low = BISECT(losses->count, at, losses->items[at].to_ns <= from_ns);
    return low < losses->count && losses->items[low].from_ns < to_ns;
}

int64_t losses_end(const loss_set *losses)
{
    for (size_t i = losses->count; i-- > 0;)
        if (losses->items[i].to_ns != INT64_MAX)
            return losses->items[i].to_ns;
    return 0;
}

static bool add_loss(loss_set *losses, int64_t from_ns, int64_t to_ns)
{
    return losses_add(losses, &(loss_set){.items = &(struct loss){from_ns, to_ns}, .count = 1});
}

static bool follow_lane(loss_set *losses, struct progress *progress, const struct trace_dump *dump,
                        const struct ut_lane_counts *counts)
{
    const struct clock_map *clock = &dump->process->clock;
    const bool has_times = counts->kept > 0 && counts->newest_counter != 0;
    const struct progress before = *progress;
    progress->written = MAX(before.written, counts->written);
    if (has_times)
        progress->until_ns = clock_map_real_ns(clock, counts->newest_counter);
    return counts->overwritten <= before.written ||
           add_loss(losses, before.until_ns,
                    has_times ? clock_map_real_ns(clock, counts->oldest_counter) : dump->cause.taken_ns);
}

/* An event's dump holds only the objects bound to it, so a lane may be in none of the later dumps. */
static bool finish_lane(loss_set *losses, const struct trace_lane *lane, const struct trace_dump *last)
{
    const struct trace_dump *newest = trace_newest_dump(lane->process);
    if (trace_pair(lane->process, UT_PAIR_FILTERED))
        return add_loss(losses, 0, INT64_MAX);
    const uint64_t reclaimed = lane->info.reclaimed_counter;
    const bool is_unwatched =
        (lane->info.flags & UT_LANE_SWITCHED_OFF) ||
        (last != newest && !(lane->info.flags & (UT_LANE_THREAD_EXITED | UT_LANE_OBJECT_DESTROYED)));
    return (reclaimed == 0 || add_loss(losses, 0, clock_map_real_ns(&lane->process->clock, reclaimed) + 1)) &&
           (!is_unwatched || add_loss(losses, MAX(losses_end(losses), last->cause.taken_ns), INT64_MAX));
}

loss_set *lane_losses_create(const struct trace *trace)
{
    loss_set *lanes = calloc(trace->lanes.count + 1, sizeof *lanes);
    struct {
        struct progress progress;
        const struct trace_dump *last;
    } *seen = calloc(trace->lanes.count + 1, sizeof *seen);
    bool ok = lanes && seen;
    for (size_t p = 0; ok && p < trace->processes.count; p++) {
        const struct trace_process *process = trace->processes.items[p];
        for (size_t d = 0; d < process->dumps.count; d++) {
            const struct trace_dump *dump = process->dumps.items[d];
            for (size_t i = 0; ok && i < dump->lanes.count; i++) {
                const uint32_t number = dump->lanes.items[i].lane->number;
                ok = follow_lane(&lanes[number], &seen[number].progress, dump, &dump->lanes.items[i].counts);
                seen[number].last = dump;
            }
        }
    }
    for (size_t i = 0; ok && i < trace->lanes.count; i++)
        ok = !seen[i].last || finish_lane(&lanes[i], trace->lanes.items[i], seen[i].last);
    free(seen);
    if (!ok)
        lane_losses_free(lanes, trace);
    return ok ? lanes : NULL;
}

void lane_losses_free(loss_set *lanes, const struct trace *trace)
{
    for (size_t i = 0; lanes && i < trace->lanes.count; i++)
        free(lanes[i].items);
    free(lanes);
}
