#include "runtime/ring/lanes.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/ring/extents.h"
#include "runtime/ring/lane_write.h"

enum {
    SHARED_LANE_SIZE = 8192, /* While memory is plentiful; then the least that holds the slots below. */
    SHARED_SLOTS_MIN = 4,
    YIELDS_WHEN_BUSY = 100,
};

static uint64_t releases;

void ut_lanes_note_release(void)
{
    /* Pairs with the load in ut_lanes_own: the search that follows sees what was released. */
    __atomic_add_fetch(&releases, 1, __ATOMIC_RELEASE);
}

static uint32_t slot_size_for(const struct ut_object_info *object)
{
    return ((uint32_t)sizeof(struct ut_slot) + object->payload_size + 15) & ~15U;
}

static uint32_t units_for_slots(const struct ut_ring *ring, const struct ut_object_info *object,
                                uint32_t slots)
{
    return ut_units_for(ring, sizeof(struct ut_lane) + (uint64_t)slots * slot_size_for(object));
}

static struct ut_lane *describe_lane(struct ut_ring *ring, const struct ut_object_info *object,
                                     const struct ut_extent_request *extent)
{
    struct ut_lane *lane = (struct ut_lane *)ut_ring_unit(ring, extent->unit);
    const size_t size = (size_t)extent->units * ring->view.geometry.unit_size;
    const uint32_t slot_size = slot_size_for(object);
    lane->info = (struct ut_lane_info){
        .id = __atomic_add_fetch(&ring->last_lane_id, 1, __ATOMIC_RELAXED),
        .object = *object,
        .slot_count = (uint32_t)((size - sizeof *lane) / slot_size),
        .slot_size = slot_size,
        .node = ut_numa_locate(lane, size),
        .writer_node = UT_NODE_UNKNOWN,
    };
    *ut_lane_state(lane) =
        (struct ut_lane_state){.slot_count = lane->info.slot_count, .slot_size = slot_size};
    return lane;
}

bool ut_lanes_make_shared(struct ut_ring *ring, const struct ut_object_info *object)
{
    const uint32_t least = units_for_slots(ring, object, SHARED_SLOTS_MIN);
    const uint32_t usual = ut_units_for(ring, SHARED_LANE_SIZE);
    struct ut_extent_request extent = {.units =
                                           least < usual && !ut_extents_are_scarce(ring) ? usual : least};
    enum ut_extent_outcome outcome;
    for (int yields = 0;
         (outcome = ut_extent_take(ring, &extent)) == UT_EXTENT_BUSY && yields < YIELDS_WHEN_BUSY; yields++)
        sched_yield();
    if (outcome != UT_EXTENT_TAKEN)
        return false;
    describe_lane(ring, object, &extent)->info.flags = UT_LANE_SHARED;
    ring->shared_units[ut_handle_index(object->handle)] = (uint16_t)extent.unit;
    ut_extent_publish(ring, &extent, UT_EXTENT_LANE);
    return true;
}

static void bind_lane(struct ut_ring *ring, const struct ut_object_info *object,
                      const struct ut_writer *writer, struct ut_binding *binding, uint64_t releases_seen)
{
    /* One slot more than asked, for the record that a kill catches half written. */
    struct ut_extent_request extent = {.units = units_for_slots(ring, object, object->min_records + 1U),
                                       .for_thread = true};
    const enum ut_extent_outcome outcome = ut_extent_take(ring, &extent);
    if (outcome != UT_EXTENT_TAKEN) {
        if (binding->handle != ~object->handle)
            ut_log(0, "thread %u shares a lane of '%s': UTRACE_BUDGET has no room for another",
                   ut_thread_id(), object->name);
        *binding = (struct ut_binding){.handle = ~object->handle,
                                       .denied_at = releases_seen - (outcome == UT_EXTENT_BUSY)};
        return;
    }
    struct ut_lane *lane = describe_lane(ring, object, &extent);
    lane->info.tid = ut_thread_id();
    lane->info.writer_node = extent.node;
    lane->info.placement = (uint16_t)extent.placement;
    prctl(PR_GET_NAME, lane->info.thread_name);
    struct ut_lane_state *state = ut_lane_state(lane);
    state->tid = lane->info.tid;
    state->writer = ut_writer_number(writer);
    state->incarnation = writer->incarnation;
    if (ut_clock.kind != UT_COUNTER_MONOTONIC)
        state->quick_size_max = ut_payload_bytes(UT_QUICK_SIZE_MAX, object->payload_size);
    ut_extent_publish(ring, &extent, UT_EXTENT_LANE);
    *binding = (struct ut_binding){.handle = object->handle, .lane = lane};
}

struct ut_lane *ut_lanes_own(struct ut_ring *ring, const struct ut_object_info *object)
{
    const struct ut_binding *known = ut_writer_lookup(ut_thread.writer, object->handle);
    if (known->handle == object->handle)
        return known->lane;
    /* Pairs with ut_lanes_note_release. */
    const uint64_t releases_seen = __atomic_load_n(&releases, __ATOMIC_ACQUIRE);
    if (ut_thread.shares_lanes || (known->handle == ~object->handle && known->denied_at == releases_seen))
        return NULL;

    /* A handler that submitted now would find the thread's tables half made. */
    sigset_t all, before;
    sigfillset(&all);
    if (pthread_sigmask(SIG_BLOCK, &all, &before) != 0)
        return NULL;
    struct ut_writer *writer = ut_thread_enrol();
    struct ut_binding *binding = writer ? ut_writer_binding(writer, ut_handle_index(object->handle)) : NULL;
    if (binding && binding->handle != object->handle)
        bind_lane(ring, object, writer, binding, releases_seen);
    struct ut_lane *lane = binding && binding->handle == object->handle ? binding->lane : NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return lane;
}

void ut_lanes_close(const struct ut_writer *writer)
{
    for (uint32_t index = 0; index < writer->bindings_used; index++) {
        const struct ut_binding *binding = &writer->bindings[index];
        struct ut_object *object = ut_object_pin(binding->handle);
        if (!object)
            continue;
        prctl(PR_GET_NAME, binding->lane->info.thread_name);
        binding->lane->info.flags |= UT_LANE_THREAD_EXITED;
        ut_object_unpin(object);
    }
}
