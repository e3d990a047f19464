/* The heap that merges numbered streams by time. Of equal times, the lower number comes first. */
#ifndef UTRACE_SUPPORT_HEAP_H
#define UTRACE_SUPPORT_HEAP_H

#include <stdint.h>

#include "decoder/support/array.h"

/* A key is a time above a number, so that one comparison, with no branch, orders by both. Free `items`. */
typedef ARRAY_OF(unsigned __int128) merge_heap;

static inline unsigned __int128 heap_key(uint64_t time, size_t number)
{
    return (unsigned __int128)time << 64 | number;
}

static inline void heap_sift_down(merge_heap *heap, size_t at, unsigned __int128 key)
{
    unsigned __int128 *keys = heap->items;
    const size_t count = heap->count;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && keys[child + 1] < keys[child];
        if (key <= keys[child])
            break;
        keys[at] = keys[child];
    }
    keys[at] = key;
}

/* Call it once each stream's first key has been pushed. */
static inline void heap_order(merge_heap *heap)
{
    for (size_t at = heap->count / 2; at-- > 0;)
        heap_sift_down(heap, at, heap->items[at]);
}

/* Adds a key to a heap that is in order. False for want of memory. */
static inline bool heap_push(merge_heap *heap, unsigned __int128 key)
{
    if (!ARRAY_RESERVE(heap, heap->count + 1))
        return false;
    size_t at = heap->count++;
    for (; at > 0 && key < heap->items[(at - 1) / 2]; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = key;
    return true;
}

/* The number of the stream whose turn it is. */
static inline size_t heap_first(const merge_heap *heap)
{
    return (size_t)heap->items[0];
}

static inline void heap_move_first(merge_heap *heap, uint64_t time)
{
    heap_sift_down(heap, 0, heap_key(time, heap_first(heap)));
}

static inline void heap_drop_first(merge_heap *heap)
{
    heap->count--;
    heap_sift_down(heap, 0, heap->items[heap->count]);
}

#endif
