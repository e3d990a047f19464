/* Sets of ranks, and their compact form: 0-5,7-1023. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_RANK_SET_H
#define UTRACE_ANALYSIS_DIAGNOSE_RANK_SET_H

#include <stdint.h>

#include "decoder/support/array.h"

enum {
    RANKS_MAX = 1 << 20, /* Higher numbers stand for members of a joined group whose ranks are unknown. */
    RANK_TEXT_SIZE = 1024,
};

/* For the ARRAY_ macros. Ascending and without repeats, once built or sorted. */
struct rank_set {
    uint32_t *items;
    size_t count;
    size_t capacity;
};

void rank_set_sort(struct rank_set *set);
bool rank_set_has(const struct rank_set *set, uint32_t rank);

/* Both leave `set` unsorted. False for want of memory. */
bool rank_set_append(struct rank_set *set, const struct rank_set *more);
bool rank_set_append_except(struct rank_set *set, const struct rank_set *more, const struct rank_set *except);

/* "rank 3", "ranks 0-2,4" or "ranks 0,8,...,1016". A list that does not fit ends in a count. `text` is room
 * for it.
 */
const char *rank_set_text(const struct rank_set *all, char text[RANK_TEXT_SIZE]);

/* The text in a buffer that lasts to the end of the block. */
#define RANK_TEXT(set) rank_set_text(set, (char[RANK_TEXT_SIZE]){0})
#define ONE_RANK_TEXT(rank) RANK_TEXT((&(struct rank_set){(uint32_t[]){rank}, 1, 1}))

#endif
