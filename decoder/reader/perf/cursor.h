/* Reads unaligned integers of either byte order. Past the end it gives zeros and sets `overrun`. */
#ifndef UTRACE_READER_PERF_CURSOR_H
#define UTRACE_READER_PERF_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    size_t left;
    bool swapped;
    bool overrun;
};

/* Steps over `count` items and returns a cursor for them, which is empty after an overrun. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t count, size_t item_size)
{
    struct cursor part = {.next = cursor->next, .swapped = cursor->swapped};
    if (__builtin_mul_overflow(count, item_size, &part.left) || part.left > cursor->left) {
        part.left = cursor->left = 0;
        part.overrun = cursor->overrun = true;
    }
    cursor->next += part.left;
    cursor->left -= part.left;
    return part;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
    const struct cursor part = cursor_take(cursor, 1, size);
    if (part.overrun)
        memset(to, 0, size);
    else
        memcpy(to, part.next, size);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    uint16_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap64(value) : value;
}

/* A 32-bit length and that many bytes. */
static inline struct cursor cursor_counted(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_u32(cursor), 1);
}

/* The length of the text that starts here and ends at a NUL or with the cursor. */
static inline size_t cursor_text_length(const struct cursor *cursor)
{
    return strnlen((const char *)cursor->next, cursor->left);
}

#endif
