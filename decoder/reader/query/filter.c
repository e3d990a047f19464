#include "decoder/reader/query/filter.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void name_set_release(name_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->items[i]);
    free(set->items);
}

void filter_release(struct filter *filter)
{
    name_set_release(&filter->objects);
    name_set_release(&filter->structs);
    free(filter->pids.items);
    free(filter->tids.items);
    free(filter->ranks.items);
    name_set_release(&filter->thread_names);
    free(filter->conditions.items);
}

bool name_set_add_one(name_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++) {
        if (strcmp(set->items[i], name) == 0)
            return true;
    }
    char *copy = strdup(name);
    if (copy && ARRAY_PUSH(set, copy))
        return true;
    free(copy);
    return false;
}

bool name_set_add(name_set *set, const char *list)
{
    char *name = malloc(strlen(list) + 1);
    bool added = name != NULL;
    while (added && *(list += strspn(list, ", ")) != '\0') {
        size_t size = 0;
        for (; *list != '\0' && *list != ','; list++) {
            list += list[0] == '\\' && list[1] == ',';
            name[size++] = *list;
        }
        while (size > 0 && name[size - 1] == ' ')
            size--;
        name[size] = '\0';
        added = name_set_add_one(set, name);
    }
    free(name);
    return added;
}

bool name_matches(const char *member, const char *name)
{
    return strcmp(member, name) == 0 || fnmatch(member, name, 0) == 0;
}

bool name_set_takes(const name_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++) {
        if (name_matches(set->items[i], name))
            return true;
    }
    return set->count == 0;
}

static const char *read_id(const char *text, uint64_t *id)
{
    text += strspn(text, " ");
    char *end;
    errno = 0;
    *id = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end + strspn(end, " ") : NULL;
}

bool id_set_add(id_set *set, const char *list)
{
    do {
        struct id_range range;
        list = read_id(list, &range.first);
        range.last = range.first;
        if (list && *list == '-')
            list = read_id(list + 1, &range.last);
        if (!list || (*list != ',' && *list != '\0') || range.last < range.first || !ARRAY_PUSH(set, range))
            return false;
    } while (*list++ == ',');
    return true;
}

bool id_set_takes(const id_set *set, uint64_t id)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i].first <= id && id <= set->items[i].last)
            return true;
    }
    return set->count == 0;
}

bool filter_takes_process(const struct filter *filter, const struct trace_process *process)
{
    const bool takes_rank = process->rank == TRACE_NO_RANK
                                ? filter->ranks.count == 0
                                : id_set_takes(&filter->ranks, (uint64_t)process->rank);
    return takes_rank && id_set_takes(&filter->pids, process->identity.pid);
}

bool filter_takes_thread(const struct filter *filter, uint32_t tid, const char *name)
{
    if (filter->thread_names.count == 0)
        return id_set_takes(&filter->tids, tid);
    return name_set_takes(&filter->thread_names, name) ||
           (filter->tids.count > 0 && id_set_takes(&filter->tids, tid));
}

bool filter_takes_lane(const struct filter *filter, const struct ut_lane_info *lane)
{
    return name_set_takes(&filter->objects, lane->object.name) &&
           ((lane->flags & UT_LANE_SHARED) || filter_takes_thread(filter, lane->tid, lane->thread_name));
}

bool filter_looks_at_records(const struct filter *filter)
{
    return filter->structs.count + filter->conditions.count + filter->tids.count +
                   filter->thread_names.count >
               0 ||
           filter->since.kind != BOUND_NONE || filter->until.kind != BOUND_NONE;
}
