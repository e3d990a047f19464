/*
 * A cell's state alone says whether it holds a record, so that is all that a kill leaves to trust. Whoever
 * swaps it from odd to even has released the record, and goes on to clear its entry in the index and to free
 * the cell.
 */
#include "runtime/ring/kept.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "runtime/process/handles.h"
#include "runtime/process/signals.h"
#include "runtime/ring/budget.h"
#include "runtime/ring/extents.h"
#include "runtime/ring/lane_write.h"
#include "runtime/system/sys.h"

enum {
    BUDGET_SHARE = 8, /* Cells take up to this part of the budget. */
    CHUNK_SIZE = 16 * 1024,
    CELL_SIZE_MIN = 128,
    SIZE_CLASSES = 7, /* Each of twice the size before. */
    CLASS_SHIFT = 60, /* A cell's state starts with its class up there. */
    SHARDS = 16,      /* Of the free cells, so that threads seldom meet. */
    BUCKET_ENTRIES = 7,
    CELLS_PER_BUCKET = 4, /* At the limit, on average. */

    /* An entry of the index holds a cell's number, some bits of its state, and some of the key's hash. */
    NUMBER_BITS = 28,
    STATE_BITS = 24,
    TAG_SHIFT = NUMBER_BITS + STATE_BITS,
    NUMBER_UNIT = 64, /* A cell's number is its offset in the ring, in these. */
};
_Static_assert(CELL_SIZE_MIN << (SIZE_CLASSES - 1) >= sizeof(struct ut_kept_cell) + UT_PAYLOAD_MAX,
               "all records fit");

struct bucket {
    _Alignas(64) uint64_t entries[BUCKET_ENTRIES];
    uint64_t overflow; /* How many entries lie in later buckets because this one was full. */
};

struct ut_keeper {
    /* Stacks, linked through the cells' keys: the top's number, and above it a count that foils ABA. */
    struct {
        _Alignas(64) uint64_t tops[SIZE_CLASSES];
    } free[SHARDS];
    size_t size;
    uint64_t bucket_mask;
    uint32_t units;
    bool is_used_by[UT_GATES_MAX];
    struct bucket buckets[];
};

static struct ut_keeper *keeper_of(const struct ut_ring *ring)
{
    /* Pairs with the swap in make_keeper: its sizes are set. */
    return __atomic_load_n(&ring->keeper, __ATOMIC_ACQUIRE);
}

static __attribute__((cold)) struct ut_keeper *make_keeper(struct ut_ring *ring)
{
    size_t buckets = 1;
    while (buckets * CELLS_PER_BUCKET * CELL_SIZE_MIN * BUDGET_SHARE < ring->view.size)
        buckets *= 2;
    const size_t size = sizeof(struct ut_keeper) + buckets * sizeof(struct bucket);
    const int saved_errno = errno;
    struct ut_keeper *made = ut_map_guarded(size), *winner = NULL;
    if (made) {
        made->size = size;
        made->bucket_mask = buckets - 1;
        /* Pairs with keeper_of. */
        if (!__atomic_compare_exchange_n(&ring->keeper, &winner, made, false, __ATOMIC_RELEASE,
                                         __ATOMIC_RELAXED))
            ut_unmap_guarded(made, size);
    }
    errno = saved_errno;
    return keeper_of(ring);
}

/* The pages go and the addresses stay, as a signal handler may have forked in the middle of a call. */
void ut_kept_forget(struct ut_ring *parents)
{
    if (parents->keeper)
        madvise(parents->keeper, parents->keeper->size, MADV_DONTNEED);
}

static struct ut_kept_cell *cell_at(const struct ut_ring *ring, uint64_t word)
{
    return (struct ut_kept_cell *)((uint8_t *)ring->header +
                                   (word & ((1U << NUMBER_BITS) - 1)) * NUMBER_UNIT);
}

static uint32_t number_of(const struct ut_ring *ring, const struct ut_kept_cell *cell)
{
    return (uint32_t)((size_t)((const uint8_t *)cell - ring->view.base) / NUMBER_UNIT);
}

static uint32_t class_of(uint32_t payload_size)
{
    const uint32_t units = ((uint32_t)sizeof(struct ut_kept_cell) + payload_size - 1) / CELL_SIZE_MIN;
    return units == 0 ? 0 : 32 - (uint32_t)__builtin_clz(units);
}

static uint64_t next_top(uint64_t top, uint64_t number)
{
    return (top | UINT32_MAX) + 1 + (uint32_t)number;
}

/* The cells from `first` to `last` are linked already. */
static void push(const struct ut_ring *ring, uint64_t *top, struct ut_kept_cell *first,
                 struct ut_kept_cell *last)
{
    uint64_t seen = __atomic_load_n(top, __ATOMIC_RELAXED);
    do
        __atomic_store_n(&last->kept.key, (uint32_t)seen, __ATOMIC_RELAXED);
    /* Pairs with pop: the links are written, and we are done with the cells. */
    while (!__atomic_compare_exchange_n(top, &seen, next_top(seen, number_of(ring, first)), true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}

static inline struct ut_kept_cell *pop(const struct ut_ring *ring, uint64_t *top)
{
    /* These pair with push. */
    for (uint64_t seen = __atomic_load_n(top, __ATOMIC_ACQUIRE); (uint32_t)seen != 0;) {
        struct ut_kept_cell *cell = cell_at(ring, seen);
        const uint64_t next = __atomic_load_n(&cell->kept.key, __ATOMIC_RELAXED);
        if (__atomic_compare_exchange_n(top, &seen, next_top(seen, next), true, __ATOMIC_ACQUIRE,
                                        __ATOMIC_ACQUIRE))
            return cell;
    }
    return NULL;
}

static bool take_chunk(struct ut_ring *ring, struct ut_keeper *keeper, struct ut_extent_request *extent)
{
    const uint32_t limit = ring->view.geometry.unit_count / BUDGET_SHARE;
    const uint32_t before = __atomic_fetch_add(&keeper->units, extent->units, __ATOMIC_RELAXED);
    const uint32_t asked = extent->units;
    const uint32_t charged =
        ut_budget_charge(ring, 0, UT_ACCOUNT_GROWTH, MIN(asked, limit - MIN(before, limit)), extent->least);
    extent->units = charged;
    const uint32_t taken = charged > 0 && ut_extent_take(ring, extent) == UT_EXTENT_TAKEN ? extent->units : 0;
    ut_budget_refund(ring, 0, UT_ACCOUNT_GROWTH, charged - taken);
    __atomic_sub_fetch(&keeper->units, asked - taken, __ATOMIC_RELAXED);
    return taken > 0;
}

/* Returns a new chunk's first cell, and frees the rest. */
static struct ut_kept_cell *carve(struct ut_ring *ring, struct ut_keeper *keeper, uint32_t size_class,
                                  uint64_t *top)
{
    const uint32_t cell_size = (uint32_t)CELL_SIZE_MIN << size_class;
    struct ut_extent_request extent = {
        .units = ut_units_for(ring, MAX(CHUNK_SIZE, 4 * cell_size + sizeof(struct ut_kept_chunk))),
        .least = ut_units_for(ring, cell_size + sizeof(struct ut_kept_chunk))};
    if (__atomic_load_n(&keeper->units, __ATOMIC_RELAXED) + extent.least >
            ring->view.geometry.unit_count / BUDGET_SHARE ||
        ut_budget_room(ring, UT_ACCOUNT_GROWTH) < extent.least)
        return NULL;
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    struct ut_kept_cell *first = NULL;
    if (take_chunk(ring, keeper, &extent)) {
        struct ut_kept_chunk *chunk = (struct ut_kept_chunk *)ut_ring_unit(ring, extent.unit);
        chunk->cell_size = cell_size;
        ut_extent_publish(ring, &extent, UT_EXTENT_KEPT);
        first = (struct ut_kept_cell *)(chunk + 1);
        const uint32_t count = (uint32_t)((ut_units_size(ring, extent.units) - sizeof *chunk) / cell_size);
        const uint32_t step = cell_size / NUMBER_UNIT, start = number_of(ring, first),
                       last = start + (count - 1) * step;
        for (uint32_t number = start; number <= last; number += step) {
            cell_at(ring, number)->state = (uint64_t)size_class << CLASS_SHIFT;
            cell_at(ring, number)->kept.key = number + step;
        }
        if (count > 1)
            push(ring, top, cell_at(ring, start + step), cell_at(ring, last));
    }
    ut_undisturbed_end(&before);
    return first;
}

static __attribute__((noinline)) struct ut_kept_cell *
find_cell(struct ut_ring *ring, struct ut_keeper *keeper, uint32_t size_class, uint64_t shard)
{
    for (uint64_t step = 0; step < SHARDS; step++) {
        struct ut_kept_cell *cell = pop(ring, &keeper->free[(shard + step) % SHARDS].tops[size_class]);
        if (cell)
            return cell;
    }
    return carve(ring, keeper, size_class, &keeper->free[shard].tops[size_class]);
}

/* Keys are often addresses or counts, whose low or high bits are all alike. */
static uint64_t hash_of(uint64_t handle, uint64_t key)
{
    const unsigned __int128 product =
        (unsigned __int128)(key + (handle << 32 | handle >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t folded = (uint64_t)product ^ (uint64_t)(product >> 64);
    return (folded ^ folded >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static struct bucket *bucket_of(struct ut_keeper *keeper, uint64_t hash, uint64_t step)
{
    return &keeper->buckets[((hash >> NUMBER_BITS) + step) & keeper->bucket_mask];
}

static uint64_t make_entry(uint64_t hash, uint64_t state, uint32_t number)
{
    return hash >> TAG_SHIFT << TAG_SHIFT | (state / 2 & ((1U << STATE_BITS) - 1)) << NUMBER_BITS | number;
}

void ut_kept_prefetch(const struct ut_ring *ring, uint64_t handle, uint64_t key)
{
    struct ut_keeper *keeper = keeper_of(ring);
    if (keeper)
        __builtin_prefetch(bucket_of(keeper, hash_of(handle, key), 0), 1);
}

/* There is always a free place, since the index has more of them than there can be cells. */
static void insert(struct ut_keeper *keeper, uint64_t hash, uint64_t entry)
{
    for (uint64_t step = 0;; step++) {
        struct bucket *bucket = bucket_of(keeper, hash, step);
        for (uint64_t *place = bucket->entries; place < bucket->entries + BUCKET_ENTRIES; place++) {
            /* Relaxed: a release checks the cell itself. */
            if (__atomic_load_n(place, __ATOMIC_RELAXED) == 0 &&
                __atomic_compare_exchange_n(place, &(uint64_t){0}, entry, false, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
                return;
        }
        __atomic_add_fetch(&bucket->overflow, 1, __ATOMIC_RELAXED);
    }
}

static bool is_older(const struct ut_kept_record *kept, const struct ut_kept_record *other)
{
    if (kept->lane_id == other->lane_id)
        return kept->sequence < other->sequence;
    return kept->record.counter != other->record.counter ? kept->record.counter < other->record.counter
                                                         : kept->lane_id < other->lane_id;
}

struct search {
    uint64_t handle;
    uint64_t key;
    uint64_t hash;
    const struct ut_kept_record *successor; /* Optional: only what is older than this is released. */
};

static void release_entry(struct ut_ring *ring, struct ut_keeper *keeper, const struct search *search,
                          uint64_t *place, uint64_t entry, uint64_t step)
{
    struct ut_kept_cell *cell = cell_at(ring, entry);
    /* Pairs with the store in ut_kept_add: the cell is filled. If it has changed since, the swap fails. */
    uint64_t state = __atomic_load_n(&cell->state, __ATOMIC_ACQUIRE);
    if (state % 2 == 0 || make_entry(search->hash, state, number_of(ring, cell)) != entry ||
        cell->kept.handle != search->handle || cell->kept.key != search->key ||
        (search->successor && !is_older(&cell->kept, search->successor)) ||
        /* Release, so that the loads above come before it. */
        !__atomic_compare_exchange_n(&cell->state, &state, state + 1, false, __ATOMIC_RELEASE,
                                     __ATOMIC_RELAXED))
        return;
    /* Pairs with the fence in copy_cell (kept_copy.c): the link that goes into the cell comes with the new
     * state. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    __atomic_store_n(place, 0, __ATOMIC_RELAXED);
    while (step-- > 0)
        __atomic_sub_fetch(&bucket_of(keeper, search->hash, step)->overflow, 1, __ATOMIC_RELAXED);
    push(ring, &keeper->free[cell->kept.lane_id % SHARDS].tops[(state >> CLASS_SHIFT) % SIZE_CLASSES], cell,
         cell);
}

/* `own` is an entry to pass over, or 0. */
static inline __attribute__((always_inline)) void release(struct ut_ring *ring, struct ut_keeper *keeper,
                                                          const struct search *search, uint64_t own)
{
    for (uint64_t step = 0; step <= keeper->bucket_mask; step++) {
        struct bucket *bucket = bucket_of(keeper, search->hash, step);
        for (uint64_t *place = bucket->entries; place < bucket->entries + BUCKET_ENTRIES; place++) {
            const uint64_t entry = __atomic_load_n(place, __ATOMIC_RELAXED);
            if (__builtin_expect((entry ^ search->hash) >> TAG_SHIFT == 0, 0) && entry != own && entry != 0)
                release_entry(ring, keeper, search, place, entry, step);
        }
        if (__atomic_load_n(&bucket->overflow, __ATOMIC_RELAXED) == 0)
            return;
    }
}

bool ut_kept_add(struct ut_ring *ring, const struct ut_kept_record *kept, const void *payload, uint32_t size)
{
    struct ut_keeper *keeper = keeper_of(ring);
    if (!keeper && !(keeper = make_keeper(ring)))
        return false;
    const struct search search = {kept->handle, kept->key, hash_of(kept->handle, kept->key), kept};
    const uint32_t size_class = class_of(size);
    const uint64_t shard = kept->lane_id % SHARDS;
    struct ut_kept_cell *cell = pop(ring, &keeper->free[shard].tops[size_class]);
    if (!cell && !(cell = find_cell(ring, keeper, size_class, shard))) {
        release(ring, keeper, &search, 0);
        if (!(cell = find_cell(ring, keeper, size_class, shard)))
            return false;
    }
    if (!keeper->is_used_by[ut_handle_index(kept->handle)])
        keeper->is_used_by[ut_handle_index(kept->handle)] = true;

    /* Pairs with the fence in copy_cell: no reader takes these bytes for the cell's last record. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    cell->kept = *kept;
    if (size - 1 < UT_QUICK_SIZE_MAX)
        ut_copy_quickly(cell->payload, payload, size);
    else
        memcpy(cell->payload, payload, size);
    /* Listed before it is published, or a jump out of here could leave a record that nothing releases. */
    const uint64_t state = cell->state + 1, entry = make_entry(search.hash, state, number_of(ring, cell));
    insert(keeper, search.hash, entry);
    /* Pairs with the first loads of copy_cell and release_entry, and publishes the record. */
    __atomic_store_n(&cell->state, state, __ATOMIC_RELEASE);
    release(ring, keeper, &search, entry);
    return true;
}

void ut_kept_release(struct ut_ring *ring, uint64_t handle, uint64_t key)
{
    struct ut_keeper *keeper = keeper_of(ring);
    if (keeper)
        release(ring, keeper, &(struct search){handle, key, hash_of(handle, key), NULL}, 0);
}

void ut_kept_release_object(struct ut_ring *ring, uint64_t handle)
{
    struct ut_keeper *keeper = keeper_of(ring);
    if (!keeper || !keeper->is_used_by[ut_handle_index(handle)])
        return;
    keeper->is_used_by[ut_handle_index(handle)] = false;
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(&ring->view, &extent);) {
        for (struct ut_cell_walk walk = ut_ring_view_cells(&extent); walk.count > 0;
             walk.count--, walk.next += walk.size) {
            const struct ut_kept_cell *cell = (const struct ut_kept_cell *)walk.next;
            if (cell->state % 2 == 1 && cell->kept.handle == handle)
                ut_kept_release(ring, handle, cell->kept.key);
        }
    }
}
