#include "runtime/ring/catalog.h"

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/signals.h"
#include "runtime/ring/budget.h"
#include "runtime/ring/extents.h"
#include "runtime/snapshot/procfs.h"
#include "runtime/system/sys.h"
#include "schema/checksum.h"

enum {
    CHUNK_SIZE_MIN = 4096,
    CHUNK_SIZE_MAX = 64 * 1024,
    FIRST_SEED_SIZE = 256 * 1024,
    OFFERED_SHARE = 16,
    TOTAL_SHARE =
        4, /* So that a host which keeps changing its identity cannot take the memory of its lanes. */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint32_t last_id;
/* The list only grows, so that a child finds what a lost thread had yet to add. Those from `added` on are in.
 */
static struct ut_posted_entry *posted;
static struct ut_posted_entry *added;

/* Entries, one after another, for the next ring. */
static struct {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
} seed;

static bool start_chunk(struct ut_ring *ring, uint64_t span)
{
    uint64_t size = ring->catalog_size < CHUNK_SIZE_MIN ? CHUNK_SIZE_MIN : ring->catalog_size;
    size = size > CHUNK_SIZE_MAX ? CHUNK_SIZE_MAX : size;
    const uint32_t least = ut_units_for(ring, sizeof(struct ut_catalog_chunk) + span);
    struct ut_extent_request extent = {.units = ut_units_for(ring, size)};
    if (extent.units < least || ut_extents_are_scarce(ring))
        extent.units = least;
    if (ut_budget_charge(ring, 0, UT_ACCOUNT_OBJECTS, extent.units, extent.units) == 0)
        return false;
    if (ut_extent_take(ring, &extent) != UT_EXTENT_TAKEN) {
        ut_budget_refund(ring, 0, UT_ACCOUNT_OBJECTS, extent.units);
        return false;
    }
    ring->catalog_chunk = (struct ut_catalog_chunk *)ut_ring_unit(ring, extent.unit);
    ring->catalog_room =
        extent.units * ring->view.geometry.unit_size - (uint32_t)sizeof(struct ut_catalog_chunk);
    ut_extent_publish(ring, &extent, UT_EXTENT_CATALOG);
    return true;
}

static bool store(struct ut_ring *ring, struct ut_entry_header header, const void *body)
{
    const uint32_t span = (uint32_t)ut_entry_span(header.size);
    if (span > ring->catalog_room && !start_chunk(ring, span))
        return false;
    struct ut_catalog_chunk *chunk = ring->catalog_chunk;
    ut_entry_write((uint8_t *)(chunk + 1) + chunk->used, header, body);
    /* Pairs with the load in enter_next_chunk (ring_view.c), and publishes the entry. */
    __atomic_store_n(&chunk->used, chunk->used + span, __ATOMIC_RELEASE);
    ring->catalog_room -= span;
    ring->catalog_size += span;
    return true;
}

/* The caller holds the mutex. */
static uint32_t append(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size,
                       uint32_t share)
{
    if (size > UT_ENTRY_MAX || ring->catalog_size + size > ring->view.size / share ||
        !store(ring, (struct ut_entry_header){size, kind, last_id + 1}, body))
        return 0;
    /* Release, so that a child which has this id has the entry, and counts its size. */
    __atomic_store_n(&last_id, last_id + 1, __ATOMIC_RELEASE);
    return last_id;
}

/* False if another thread is adding. A jump out of a signal handler would leave the mutex taken for ever. */
static bool try_lock(struct ut_undisturbed *before)
{
    ut_undisturbed_begin(before);
    if (pthread_mutex_trylock(&mutex) == 0)
        return true;
    ut_undisturbed_end(before);
    return false;
}

void ut_catalog_add_posted(void)
{
    struct ut_undisturbed before;
    for (struct ut_ring *ring = ut_ring_current(); ring; ut_undisturbed_end(&before)) {
        /* Pairs with itself: either a poster finds the mutex free, or its last holder finds the entry. */
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (__atomic_load_n(&posted, __ATOMIC_RELAXED) == __atomic_load_n(&added, __ATOMIC_RELAXED) ||
            !try_lock(&before))
            return;
        /* Pairs with the swap in ut_catalog_post: the entries are whole. */
        struct ut_posted_entry *newest = __atomic_load_n(&posted, __ATOMIC_ACQUIRE);
        for (struct ut_posted_entry *entry = newest; entry != added; entry = entry->next) {
            if (append(ring, entry->kind, entry->body, entry->size, TOTAL_SHARE) == 0)
                __atomic_store_n(&entry->refused, true, __ATOMIC_RELAXED);
        }
        /* Release, so that a child which has this has the entries. */
        __atomic_store_n(&added, newest, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&mutex);
    }
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
    ut_catalog_add_posted();
}

void ut_catalog_post(struct ut_posted_entry *entry)
{
    entry->next = __atomic_load_n(&posted, __ATOMIC_RELAXED);
    /* Pairs with ut_catalog_add_posted. */
    while (
        !__atomic_compare_exchange_n(&posted, &entry->next, entry, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    ut_catalog_add_posted();
}

uint32_t ut_catalog_replace(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size,
                            uint32_t key_size)
{
    pthread_mutex_lock(&mutex);
    uint32_t id = 0;
    bool equal = false;
    for (struct ut_catalog_walk walk = {0}; ut_ring_view_next_entry(&ring->view, &walk);) {
        if (walk.entry.kind != kind || walk.entry.id < id || walk.entry.size < key_size ||
            memcmp(walk.body, body, key_size) != 0)
            continue;
        id = walk.entry.id;
        equal = walk.entry.size == size && memcmp(walk.body, body, size) == 0;
    }
    if (!equal)
        id = append(ring, kind, body, size, kind == UT_ENTRY_PAIR ? TOTAL_SHARE : 1);
    unlock();
    return id;
}

uint32_t ut_catalog_intern(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size)
{
    return ut_catalog_replace(ring, kind, body, size, size);
}

uint32_t ut_catalog_offer(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size)
{
    struct ut_undisturbed before;
    if (__atomic_load_n(&ring->catalog_size, __ATOMIC_RELAXED) + size > ring->view.size / OFFERED_SHARE ||
        !try_lock(&before))
        return 0;
    const uint32_t id = append(ring, kind, body, size, OFFERED_SHARE);
    unlock();
    ut_undisturbed_end(&before);
    return id;
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

/* A number that changes when a module is loaded, and is never 0. */
static uint64_t modules_version(void)
{
    /* glibc leaves the lock of dl_iterate_phdr taken in a child, if any thread of the parent had it. */
    if (!ut_loader_use_begin()) {
        char sizes[32];
        ut_read_file("/proc/thread-self/statm", sizes, sizeof sizes);
        return ut_hash(sizes, strcspn(sizes, " ")) | 1; /* Of the whole address space. */
    }
    uint64_t loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    ut_loader_use_end();
    return loads + 1;
}

static void add_module(void *ring, const void *body, uint32_t size)
{
    if (append(ring, UT_ENTRY_MODULE, body, size, TOTAL_SHARE) == 0)
        ut_log(0, "the catalog has no room for a module; only dumps of the live process will name it");
}

void ut_catalog_add_modules(struct ut_ring *ring)
{
    static uint64_t version_seen;
    const uint64_t version = modules_version();
    pthread_mutex_lock(&mutex);
    void *scratch = version != version_seen ? ut_map(UT_LIVE_SCRATCH_SIZE) : NULL;
    if (scratch) {
        version_seen = version;
        ut_procfs_new_modules(0, &ring->view, ut_counter(), scratch, add_module, ring);
        munmap(scratch, UT_LIVE_SCRATCH_SIZE);
    }
    unlock();
}

static void reset_seed(size_t capacity)
{
    if (seed.bytes)
        munmap(seed.bytes, seed.capacity);
    seed.bytes = ut_map(capacity);
    seed.capacity = seed.bytes ? capacity : 0;
    seed.size = 0;
}

static void add_to_seed(struct ut_entry_header header, const void *body)
{
    if (!seed.bytes || ut_entry_span(header.size) > seed.capacity - seed.size) {
        ut_log(0, "no memory to carry a catalog entry into a new ring");
        return;
    }
    ut_entry_write(seed.bytes + seed.size, header, body);
    seed.size += ut_entry_span(header.size);
}

void ut_catalog_seed(enum ut_entry_kind kind, const void *body, uint32_t size)
{
    if (!seed.bytes)
        reset_seed(FIRST_SEED_SIZE);
    add_to_seed((struct ut_entry_header){size, kind, ++last_id}, body);
}

bool ut_catalog_plant(struct ut_ring *ring)
{
    struct ut_entry_header header;
    for (size_t at = 0; at < seed.size; at += ut_entry_span(header.size)) {
        memcpy(&header, seed.bytes + at, sizeof header);
        if (!store(ring, header, seed.bytes + at + sizeof header))
            return false;
    }
    return true;
}

void ut_catalog_inherit(const struct ut_ring *parents)
{
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!parents)
        return;
    reset_seed(parents->catalog_size + 1);
    /* The parent runs on, and may already have added entries of its own. */
    for (struct ut_catalog_walk walk = {0}; ut_ring_view_next_entry(&parents->view, &walk);) {
        if (walk.entry.id <= last_id)
            add_to_seed(walk.entry, walk.body);
    }
}
