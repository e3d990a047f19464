/*
 * Finds the catalog id of a string or a track by its content, and adds it to the catalog at its first use.
 * Bounded, lock-free and async-signal-safe. Nothing is ever removed: once the cache or the catalog is full,
 * new texts get no id, and travel in their events.
 */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_INTERNING_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_INTERNING_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "schema/catalog_format.h"

enum {
    HINT_BITS = 12
};

struct interned {
    /* 0 at first. A dynamic category's verdict, or the parent of a named track or a counter, inverted. */
    uint64_t note;
    uint32_t id;
    uint16_t size;
    uint16_t title_size; /* 0 at first. Of a plain counter's name. */
    char bytes[];        /* A NUL follows them. */
};

/* What was last found for a key: a string's address, or a track's uuid. A hint is a guess, to be checked. */
extern struct interned *string_hints[1 << HINT_BITS] __attribute__((visibility("hidden")));
extern struct interned *track_hints[1 << HINT_BITS] __attribute__((visibility("hidden")));

static inline size_t hint_index(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS);
}

/* Null if the hint for this address is not this string. */
static inline struct interned *interned_by_hint(const char *string)
{
    /* Pairs with the store in remember(): the entry is filled in. */
    struct interned *hint = __atomic_load_n(&string_hints[hint_index((uintptr_t)string)], __ATOMIC_ACQUIRE);
    return hint && strcmp(hint->bytes, string) == 0 ? hint : NULL;
}

/* Null if the hint for this uuid is another track. */
static inline const struct interned *track_by_hint(uint64_t uuid)
{
    /* Pairs with the store in remember(): the entry is filled in. */
    const struct interned *hint = __atomic_load_n(&track_hints[hint_index(uuid)], __ATOMIC_ACQUIRE);
    return hint && memcmp(hint->bytes, &uuid, sizeof uuid) == 0 ? hint : NULL;
}

static inline bool has_parent(const struct interned *track, uint64_t parent)
{
    const uint64_t note = __atomic_load_n(&track->note, __ATOMIC_RELAXED);
    return note != 0 && note == ~parent;
}

/* Both give null where the text must be written inline. `size` may leave out the end of the string. */
struct interned *intern_string(const char *string, uint32_t size);
struct interned *intern_track(uint64_t uuid, const uint8_t *bytes, uint32_t size);

#endif
