#include "decoder/reader/dumps/trace.h"

#include <inttypes.h>
#include <string.h>

/* Of the modules that have held one address range, how many are weighed. */
enum {
    OVERLAPS_MAX = 4096
};

const char *trace_pair(const struct trace_process *process, const char *key)
{
    for (size_t i = 0; i < process->pairs.count; i++) {
        if (strcmp(process->pairs.items[i].key, key) == 0)
            return process->pairs.items[i].value;
    }
    return NULL;
}

const struct trace_entry *trace_entry(const struct trace_process *process, uint32_t id,
                                      enum ut_entry_kind kind)
{
    const struct trace_entry *entry = process->entries.items;
    if (id == 0 || process->entries.count == 0)
        return NULL;
    for (size_t left = process->entries.count; left > 1;) {
        const size_t half = left / 2;
        if (entry[half].id <= id)
            entry += half;
        left -= half;
    }
    return entry->id == id && entry->kind == kind ? entry : NULL;
}

/* The last seen before the counter; failing that, the first seen after it; of equals, the first entry. */
static bool is_likelier(const struct trace_entry *entry, const struct trace_entry *other, uint64_t counter)
{
    const uint64_t seen = trace_entry_module(entry)->seen_counter,
                   other_seen = trace_entry_module(other)->seen_counter;
    if (seen == other_seen)
        return entry < other;
    return seen <= counter ? other_seen > counter || seen > other_seen : other_seen > seen;
}

const struct ut_module *trace_module(const struct trace_process *process, uint64_t address, uint64_t counter,
                                     const char **path)
{
    const struct trace_mapping *mappings = process->mappings.items;
    size_t below =
        BISECT(process->mappings.count, at, trace_entry_module(mappings[at].entry)->start <= address);
    const struct trace_entry *best = NULL;
    for (size_t tried = 0; tried < OVERLAPS_MAX && below-- > 0 && mappings[below].reach > address; tried++) {
        const struct trace_entry *entry = mappings[below].entry;
        if (address < trace_entry_module(entry)->end && (!best || is_likelier(entry, best, counter)))
            best = entry;
    }
    if (best && path)
        *path = (const char *)(trace_entry_module(best) + 1);
    return best ? trace_entry_module(best) : NULL;
}

bool trace_is_news(const struct trace *trace, uint64_t subject, uint64_t place)
{
    const uint64_t key[] = {subject, place};
    pthread_mutex_lock(&trace->news->lock);
    const bool is_news = table_find(&trace->news->reported, key, sizeof key) == TABLE_NONE;
    table_add(&trace->news->reported, key, sizeof key);
    pthread_mutex_unlock(&trace->news->lock);
    return is_news;
}

bool trace_has_reported(const struct trace *trace, uint64_t subject, uint64_t place)
{
    const uint64_t key[] = {subject, place};
    pthread_mutex_lock(&trace->news->lock);
    const bool is_known = table_find(&trace->news->reported, key, sizeof key) != TABLE_NONE;
    pthread_mutex_unlock(&trace->news->lock);
    return is_known;
}

void trace_warn_of_jump(const struct trace *trace, const struct trace_process *process)
{
    if (trace_is_news(trace, (uintptr_t)process, UINT64_MAX))
        diag_warning(trace->diag,
                     "%s: the counter of pid %" PRIu32
                     " went back, so some times are wrong; each thread's records are still in order",
                     trace_newest_dump(process)->path, process->identity.pid);
}

const struct trace_kind *trace_kind(const struct trace_process *process, uint64_t key)
{
    const struct trace_kind *kind = process->kinds.items;
    if (process->kinds.count == 0)
        return NULL;
    for (size_t left = process->kinds.count; left > 1; left -= left / 2)
        kind += kind[left / 2].key <= key ? left / 2 : 0;
    return kind->key == key ? kind : NULL;
}
