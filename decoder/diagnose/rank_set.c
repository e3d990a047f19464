#include "decoder/diagnose/rank_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void rank_set_sort(struct rank_set *set)
{
    ARRAY_SORT(set, compare_ranks);
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (kept == 0 || set->items[i] != set->items[kept - 1])
            set->items[kept++] = set->items[i];
    }
    set->count = kept;
}

bool rank_set_has(const struct rank_set *set, uint32_t rank)
{
    return set->count > 0 && bsearch(&rank, set->items, set->count, sizeof rank, compare_ranks);
}

bool rank_set_append(struct rank_set *set, const struct rank_set *more)
{
    for (size_t i = 0; i < more->count; i++) {
        if (!ARRAY_PUSH(set, more->items[i]))
            return false;
    }
    return true;
}

const char *rank_set_text(const struct rank_set *set, char text[RANK_TEXT_SIZE])
{
    enum {
        ROOM_FOR_THE_END = 64
    };
    char *end = stpcpy(text, set->count == 1 ? "rank " : "ranks ");
    for (size_t first = 0, last; first < set->count; first = last + 1) {
        if (end > text + RANK_TEXT_SIZE - ROOM_FOR_THE_END) {
            sprintf(end, ",... (%zu in all)", set->count);
            break;
        }
        for (last = first; last + 1 < set->count && set->items[last + 1] == set->items[last] + 1;)
            last++;
        end += sprintf(end, "%s%u", first ? "," : "", set->items[first]);
        if (last > first)
            end += sprintf(end, "-%u", set->items[last]);
    }
    return text;
}
