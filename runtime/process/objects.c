#include "runtime/process/objects.h"

#include "runtime/process/errors.h"
#include "runtime/ring/budget.h"
#include "runtime/ring/lanes.h"

enum {
    BUCKETS = 2 * UT_GATES_MAX,
    BUCKET_EMPTY = 0,
    BUCKET_VACATED = UINT16_MAX,
};

struct ut_object ut_objects[UT_GATES_MAX];
static uint32_t objects_end = 1; /* One past the highest index ever used. */
static uint32_t lowest_free = 1;

/* Open addressing: for each type and name, the index of its oldest live object. */
static uint16_t buckets[BUCKETS];

bool ut_object_is_live(uint64_t handle)
{
    /* Pairs with the stores in add and remove. Sequentially consistent, as ut_object_pin explains. */
    return handle != 0 &&
           __atomic_load_n(&ut_objects[ut_handle_index(handle)].live_handle, __ATOMIC_SEQ_CST) == handle;
}

struct ut_object *ut_object_pin(uint64_t handle)
{
    struct ut_object *object = &ut_objects[ut_handle_index(handle)];
    ut_settle();
    if (!ut_object_is_live(handle))
        return NULL;
    /* Pairs with ut_object_is_pinned: either that sees this pin, or the load below sees the object destroyed.
     */
    __atomic_add_fetch(&object->pins, 1, __ATOMIC_SEQ_CST);
    if (ut_object_is_live(handle))
        return object;
    ut_object_unpin(object);
    return NULL;
}

void ut_object_unpin(struct ut_object *object)
{
    /* Pairs with ut_object_is_pinned: the lanes and `info` are no longer touched. */
    __atomic_sub_fetch(&object->pins, 1, __ATOMIC_RELEASE);
}

bool ut_object_is_pinned(uint64_t handle)
{
    const struct ut_object *object = &ut_objects[ut_handle_index(handle)];
    /* Pairs with ut_object_add, which gives an entry to a successor only once it has no pins. */
    const uint64_t live = __atomic_load_n(&object->live_handle, __ATOMIC_ACQUIRE);
    /* Pairs with ut_object_pin and ut_object_unpin. */
    return (live == 0 || live == handle) && __atomic_load_n(&object->pins, __ATOMIC_SEQ_CST) != 0;
}

bool ut_object_saves_at_exit(uint64_t handle)
{
    return ut_object_is_live(handle) && ut_objects[ut_handle_index(handle)].exit_save;
}

static uint32_t load_end(void)
{
    return __atomic_load_n(&objects_end, __ATOMIC_RELAXED);
}

static uint64_t load_handle(uint32_t index)
{
    /* Pairs with the store in ut_object_add: the description is whole. */
    return __atomic_load_n(&ut_objects[index].live_handle, __ATOMIC_ACQUIRE);
}

bool ut_objects_any_saved_at_exit(void)
{
    for (uint32_t index = 1; index < load_end(); index++) {
        if (ut_object_saves_at_exit(load_handle(index)))
            return true;
    }
    return false;
}

struct key {
    const char *name;
    size_t length;
    uint8_t tracer_type;
};

/* Inlined, and reads the name in place: it is on the path of callers who look a handle up for each record. */
static inline uint32_t first_bucket(struct key key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = key.tracer_type, word = 0;
    if (key.length < sizeof word) {
        for (size_t at = 0; at < key.length; at++)
            word = word << 8 | (uint8_t)key.name[at];
    } else {
        for (size_t at = 0; at + sizeof word < key.length; at += sizeof word) {
            memcpy(&word, key.name + at, sizeof word);
            hash = (hash ^ word) * odd;
            hash ^= hash >> 32;
        }
        memcpy(&word, key.name + key.length - sizeof word, sizeof word);
    }
    hash = (hash * odd ^ word) * odd;
    return (uint32_t)(((hash ^ hash >> 32) * odd) >> 32) % BUCKETS;
}

static inline bool has_key(uint32_t index, struct key key)
{
    const struct ut_object_info *info = &ut_objects[index].info;
    return info->tracer_type == key.tracer_type && memcmp(info->name, key.name, key.length + 1) == 0;
}

static uint16_t load_bucket(uint32_t bucket)
{
    /* Pairs with store_bucket: the object that it names is live, or has since been replaced here. */
    return __atomic_load_n(&buckets[bucket], __ATOMIC_ACQUIRE);
}

static void store_bucket(uint32_t bucket, uint32_t index)
{
    /* Pairs with load_bucket. */
    __atomic_store_n(&buckets[bucket], (uint16_t)index, __ATOMIC_RELEASE);
}

/* The key's handle and bucket, or 0. */
static inline uint64_t probe(struct key key, uint32_t *bucket)
{
    *bucket = first_bucket(key);
    for (uint32_t steps = 0; steps < BUCKETS;) {
        const uint16_t index = load_bucket(*bucket);
        if (index == BUCKET_EMPTY)
            break;
        if (index != BUCKET_VACATED) {
            const uint64_t handle = load_handle(index);
            const bool matches = has_key(index, key);
            /* Pairs with the fence in ut_object_add: a successor's name comes with another handle. */
            __atomic_thread_fence(__ATOMIC_ACQUIRE);
            /* An object leaves its bucket before it dies, so another look finds what took its place. */
            if (handle == 0 || load_handle(index) != handle || load_bucket(*bucket) != index)
                continue;
            if (matches)
                return handle;
        }
        *bucket = (*bucket + 1) % BUCKETS;
        steps++;
    }
    return 0;
}

uint64_t ut_object_find(uint8_t tracer_type, const char *name)
{
    const struct key key = {name, strlen(name), tracer_type};
    uint32_t bucket;
    return key.length < UT_NAME_SIZE ? probe(key, &bucket) : 0;
}

static struct key key_of(uint32_t index)
{
    const struct ut_object_info *info = &ut_objects[index].info;
    return (struct key){info->name, strlen(info->name), info->tracer_type};
}

static void list_name(uint32_t index)
{
    uint32_t bucket;
    if (probe(key_of(index), &bucket) != 0)
        return;
    bucket = first_bucket(key_of(index));
    while (buckets[bucket] != BUCKET_EMPTY && buckets[bucket] != BUCKET_VACATED)
        bucket = (bucket + 1) % BUCKETS;
    store_bucket(bucket, index);
}

static void unlist_name(uint32_t index)
{
    const struct key key = key_of(index);
    uint32_t bucket, heir = BUCKET_VACATED;
    if (probe(key, &bucket) != ut_objects[index].live_handle)
        return;
    for (uint32_t other = 1; other < objects_end; other++) {
        if (other != index && ut_objects[other].live_handle != 0 && has_key(other, key) &&
            (heir == BUCKET_VACATED || ut_objects[other].live_handle < ut_objects[heir].live_handle))
            heir = other;
    }
    store_bucket(bucket, heir);
    /* No search passes through vacated buckets at the end of a run, so they can be emptied. */
    for (; buckets[bucket] == BUCKET_VACATED && buckets[(bucket + 1) % BUCKETS] == BUCKET_EMPTY;
         bucket = (bucket + BUCKETS - 1) % BUCKETS)
        store_bucket(bucket, BUCKET_EMPTY);
}

static void open_gate(struct ut_ring *ring, uint64_t handle, bool enabled)
{
    __atomic_store_n(&ring->gates[ut_handle_index(handle)], enabled ? handle : handle | UT_GATE_OFF,
                     __ATOMIC_RELAXED);
}

uint64_t ut_object_add(struct ut_ring *ring, struct ut_object_info info, bool exit_save, bool enabled)
{
    while (lowest_free < objects_end && ut_objects[lowest_free].live_handle != 0)
        lowest_free++;
    /* A submit that raced with the last owner's destruction may still be reading the entry. */
    uint32_t index = lowest_free;
    while (index < objects_end && (ut_objects[index].live_handle != 0 || ut_object_is_pinned(index)))
        index++;
    if (index >= ring->view.geometry.gate_count) {
        ut_fail(TRACE_FAILURE, 0, "cannot create '%s': %u objects are live", info.name, index - 1);
        return 0;
    }
    struct ut_object *object = &ut_objects[index];
    info.handle = ut_handle_make(index);
    /* Pairs with the fence in probe, which must not take the new name for the old handle's. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    object->info = info;
    object->exit_save = exit_save;
    object->off_at_fork = !enabled;
    if (index == objects_end)
        __atomic_store_n(&objects_end, index + 1, __ATOMIC_RELAXED);
    /* Before its lane exists, or that would look like the lane of a destroyed object. Pairs with load_handle.
     */
    __atomic_store_n(&object->live_handle, info.handle, __ATOMIC_SEQ_CST);
    open_gate(ring, info.handle, enabled);
    if (!ut_lanes_make_shared(ring, &info)) {
        __atomic_store_n(&ring->gates[index], 0, __ATOMIC_RELAXED);
        __atomic_store_n(&object->live_handle, 0, __ATOMIC_RELAXED);
        ut_fail(TRACE_FAILURE, 0, "cannot create '%s': no memory is left of the %lu bytes of UTRACE_BUDGET",
                info.name, ring->view.size);
        return 0;
    }
    list_name(index);
    return info.handle;
}

/* False if the gate is not the handle's. `utrace enable` may be changing it. */
static bool close_gate(struct ut_ring *ring, uint64_t handle)
{
    uint64_t *gate = &ring->gates[ut_handle_index(handle)];
    for (uint64_t seen = __atomic_load_n(gate, __ATOMIC_RELAXED); (seen & ~UT_GATE_OFF) == handle;) {
        if (__atomic_compare_exchange_n(gate, &seen, 0, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

void ut_object_remove(uint64_t handle)
{
    const uint32_t index = ut_handle_index(handle);
    unlist_name(index);
    struct ut_ring *ring = ut_ring_current();
    if (ring)
        close_gate(ring, handle);
    /* Pairs with ut_object_is_live: whoever sees the object destroyed, and takes a lane, sees its gate
     * closed. */
    __atomic_store_n(&ut_objects[index].live_handle, 0, __ATOMIC_SEQ_CST);
    /* Another thread of a child may be making the ring. Either we see that ring, or it sees this store. */
    ring = ut_ring_current();
    if (ring) {
        close_gate(ring, handle);
        ut_budget_refund_object(ring, handle);
    }
    lowest_free = index < lowest_free ? index : lowest_free;
    ut_lanes_note_release();
}

void ut_objects_close_stale_gates(struct ut_ring *ring)
{
    for (uint32_t index = 1; index < load_end(); index++) {
        const uint64_t handle = __atomic_load_n(&ring->gates[index], __ATOMIC_RELAXED) & ~UT_GATE_OFF;
        if (handle != 0 && !ut_object_is_live(handle) && close_gate(ring, handle))
            ut_budget_refund_object(ring, handle);
    }
}

bool ut_objects_plant(struct ut_ring *ring)
{
    for (uint32_t index = 1; index < load_end(); index++) {
        struct ut_object *object = ut_object_pin(load_handle(index));
        if (!object)
            continue;
        open_gate(ring, object->info.handle, !object->off_at_fork);
        const bool planted = ut_lanes_make_shared(ring, &object->info);
        ut_object_unpin(object);
        if (!planted)
            return false;
    }
    return true;
}

void ut_objects_before_fork(const struct ut_ring *ring)
{
    for (uint32_t index = 1; ring && index < load_end(); index++) {
        const uint64_t gate = __atomic_load_n(&ring->gates[index], __ATOMIC_RELAXED);
        if ((gate & ~UT_GATE_OFF) == load_handle(index))
            ut_objects[index].off_at_fork = gate & UT_GATE_OFF;
    }
}

void ut_objects_after_fork(void)
{
    for (uint32_t index = 1; index < objects_end; index++) {
        if (ut_objects[index].pins != 0)
            ut_objects[index].pins = 0;
    }
}
