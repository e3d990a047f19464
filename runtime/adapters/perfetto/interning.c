#include "runtime/adapters/perfetto/interning.h"

#include "runtime/adapters/perfetto/recording.h"
#include "schema/checksum.h"
#include "schema/track_event_format.h"

enum {
    ARENA_WORDS = 1 << 15,
    BUCKETS = 1 << 14,
    PROBES = 16,
    /* A bucket holds an entry's place in the arena plus one, and above it some bits of its hash. */
    PLACE_MASK = 0xffff,
};

/* Strings and tracks have one each, so that a flood of either leaves room for the other. */
struct cache {
    uint32_t used_words;
    uint32_t buckets[BUCKETS];
    uint64_t arena[ARENA_WORDS];
};

static struct cache strings;
static struct cache tracks;
struct interned *track_hints[1 << HINT_BITS];
struct interned *string_hints[1 << HINT_BITS];

static bool holds(const struct interned *entry, const void *bytes, uint32_t size)
{
    return entry->size == size && memcmp(entry->bytes, bytes, size) == 0;
}

/* An entry that is in the catalog and in no bucket yet, or null. */
static struct interned *create(struct cache *cache, enum ut_entry_kind kind, const void *bytes, uint32_t size)
{
    const uint32_t words = (uint32_t)((sizeof(struct interned) + size) / sizeof *cache->arena + 1);
    if (size > UINT16_MAX || __atomic_load_n(&cache->used_words, __ATOMIC_RELAXED) + words > ARENA_WORDS)
        return NULL;
    const uint32_t id = recording.utrace.offer(kind, bytes, size);
    if (id == 0 || id > UT_ITEM_TEXT_MAX)
        return NULL;
    const uint32_t place = __atomic_fetch_add(&cache->used_words, words, __ATOMIC_RELAXED);
    if (place + words > ARENA_WORDS)
        return NULL;
    struct interned *entry = (struct interned *)&cache->arena[place];
    entry->id = id;
    entry->size = (uint16_t)size;
    memcpy(entry->bytes, bytes, size);
    return entry;
}

/* Threads that race to add one text may both add it, which costs only room. */
static struct interned *find_or_add(struct cache *cache, enum ut_entry_kind kind, const void *bytes,
                                    uint32_t size)
{
    const uint64_t hash = ut_hash(bytes, size);
    const uint32_t tag = (uint32_t)(hash >> 32) & ~(uint32_t)PLACE_MASK;
    struct interned *created = NULL;
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        uint32_t *bucket = &cache->buckets[(hash + probe) % BUCKETS];
        /* Pairs with the exchange below: the entry is filled in, and is in the catalog. */
        uint32_t word = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
        if (word == 0) {
            if (!created)
                created = create(cache, kind, bytes, size);
            if (!created)
                return NULL;
            const uint32_t place = (uint32_t)((uint64_t *)created - cache->arena);
            /* Pairs with the load above, in other threads, and publishes the entry. */
            if (__atomic_compare_exchange_n(bucket, &word, tag | (place + 1), false, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED))
                return created;
        } else if ((word & ~(uint32_t)PLACE_MASK) == tag) {
            struct interned *entry = (struct interned *)&cache->arena[(word & PLACE_MASK) - 1];
            if (holds(entry, bytes, size))
                return entry;
        }
    }
    return created;
}

static struct interned *remember(struct interned **hint, struct interned *entry)
{
    /* Pairs with the loads of the hints, and passes the filled entry on. */
    if (entry)
        __atomic_store_n(hint, entry, __ATOMIC_RELEASE);
    return entry;
}

struct interned *intern_string(const char *string, uint32_t size)
{
    return remember(&string_hints[hint_index((uintptr_t)string)],
                    find_or_add(&strings, UT_ENTRY_STRING, string, size));
}

struct interned *intern_track(uint64_t uuid, const uint8_t *bytes, uint32_t size)
{
    struct interned **hint = &track_hints[hint_index(uuid)];
    /* Pairs with the store in remember(): the entry is filled in. */
    struct interned *guess = __atomic_load_n(hint, __ATOMIC_ACQUIRE);
    if (guess && holds(guess, bytes, size))
        return guess;
    return remember(hint, find_or_add(&tracks, UT_ENTRY_TRACK, bytes, size));
}
