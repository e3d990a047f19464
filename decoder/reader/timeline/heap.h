/* A priority queue, which gives the least key first. */
#ifndef UTRACE_READER_TIMELINE_HEAP_H
#define UTRACE_READER_TIMELINE_HEAP_H

#include <stdint.h>

#include "decoder/support/array.h"

/* A key is a time above a number, so that one comparison, with no branch, orders by both. Free `items`. */
typedef ARRAY_OF(unsigned __int128) key_heap;

static inline unsigned __int128 heap_key(uint64_t time, size_t number)
{
    return (unsigned __int128)time << 64 | number;
}

static inline void heap_sift_down(key_heap *heap, size_t at, unsigned __int128 key)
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

/* For keys that were added with ARRAY_PUSH. */
static inline void heap_order(key_heap *heap)
{
    for (size_t at = heap->count / 2; at-- > 0;)
        heap_sift_down(heap, at, heap->items[at]);
}

/* Adds a key to a heap that is in order. False for want of memory. */
static inline bool heap_push(key_heap *heap, unsigned __int128 key)
{
    if (!ARRAY_RESERVE(heap, heap->count + 1))
        return false;
    size_t at = heap->count++;
    for (; at > 0 && key < heap->items[(at - 1) / 2]; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = key;
    return true;
}

/* The number in the least key. */
static inline size_t heap_first(const key_heap *heap)
{
    return (size_t)heap->items[0];
}

static inline void heap_drop_first(key_heap *heap)
{
    heap->count--;
    heap_sift_down(heap, 0, heap->items[heap->count]);
}

#endif
