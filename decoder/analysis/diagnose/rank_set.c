#include "decoder/analysis/diagnose/rank_set.h"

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

bool rank_set_append_except(struct rank_set *set, const struct rank_set *more, const struct rank_set *except)
{
    for (size_t i = 0; i < more->count; i++) {
        if (!rank_set_has(except, more->items[i]) && !ARRAY_PUSH(set, more->items[i]))
            return false;
    }
    return true;
}

bool rank_set_append(struct rank_set *set, const struct rank_set *more)
{
    return rank_set_append_except(set, more, &(struct rank_set){0});
}

/* The index of the last rank in the progression that starts at `first`. */
static size_t progression_end(const struct rank_set *set, size_t first, uint32_t stride)
{
    while (first + 1 < set->count && set->items[first + 1] - set->items[first] == stride)
        first++;
    return first;
}

const char *rank_set_text(const struct rank_set *all, char text[RANK_TEXT_SIZE])
{
    enum {
        ROOM_FOR_THE_END = 64,
        LISTED_PROGRESSION_MAX = 16,
    };
    struct rank_set named = *all;
    const struct rank_set *set = &named;
    while (named.count > 0 && named.items[named.count - 1] >= RANKS_MAX)
        named.count--;
    if (named.count == 0 && all->count > 0)
        return "a rank that no dump names";
    char *end = stpcpy(text, set->count == 1 ? "rank " : "ranks ");
    for (size_t first = 0, last; first < set->count; first = last + 1) {
        if (end > text + RANK_TEXT_SIZE - ROOM_FOR_THE_END) {
            sprintf(end, " and %zu more", set->count - first);
            break;
        }
        end += sprintf(end, "%s%u", first ? "," : "", set->items[first]);
        const uint32_t stride = first + 1 < set->count ? set->items[first + 1] - set->items[first] : 0;
        last = progression_end(set, first, stride);
        if (stride == 1)
            end += sprintf(end, "-%u", set->items[last]);
        else if (last - first >= LISTED_PROGRESSION_MAX)
            end += sprintf(end, ",%u,...,%u", set->items[first + 1], set->items[last]);
        else
            last = first;
    }
    return text;
}
