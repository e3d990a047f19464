/* Sorts items by time in bounded memory: each few megabytes become one sorted run in a temporary file. */
#ifndef UTRACE_READER_TIMELINE_SORTER_H
#define UTRACE_READER_TIMELINE_SORTER_H

#include "decoder/reader/input/store_window.h"
#include "decoder/reader/timeline/heap.h"

#define SORTER_RANK_MAX ((UINT64_C(1) << 46) - 1)

/* Set `diag` and zero the rest. Functions give false or null after an error. */
struct sorter {
    struct diag *diag;
    struct stores *stores;
    ARRAY_OF(uint8_t) pending;
    key_heap keys; /* Of the pending items while they are added; of the runs after. */
    ARRAY_OF(struct sorted_run) runs;
};

/* Room for an item, aligned to 8. Items go by time, then by rank; of equal ones the last added comes first.
 */
void *sorter_add(struct sorter *sorter, int64_t time_ns, uint64_t rank, uint32_t size);

/* Call it after the last sorter_add. */
bool sorter_finish(struct sorter *sorter);

/* Of the next item, or INT64_MAX if there is none. */
static inline int64_t sorter_time(const struct sorter *sorter)
{
    return sorter->keys.count > 0 ? (int64_t)(sorter->keys.items[0] >> 66) : INT64_MAX;
}

/* Takes the next item out. It is valid until the next call. */
const void *sorter_take(struct sorter *sorter);

void sorter_release(struct sorter *sorter);

#endif
