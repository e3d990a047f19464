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
    for (size_t i = 0; i < filter->conditions.count; i++)
        where_free(filter->conditions.items[i]);
    free(filter->conditions.items);
}

static bool add_name(name_set *set, const char *name)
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
        added = add_name(set, name);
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
