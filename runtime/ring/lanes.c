#include "runtime/ring/lanes.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/process/signals.h"
#include "runtime/ring/budget.h"
#include "runtime/ring/extents.h"
#include "runtime/ring/lane_memory.h"
#include "runtime/ring/lane_write.h"

enum {
    SHARED_LANE_SIZE = 8192, /* For the first objects; later ones get the least that holds the slots below. */
    EARLY_SHARE = 256,
    SLOTS_MIN = 4,
    HEAD_SLOTS = 17,
    OWN_PAGES_SHARE = 32, /* Heads share no page until they take this part of the budget. */
    YIELDS_WHEN_BUSY = 100,
};

static uint64_t releases;

void ut_lanes_note_release(void)
{
    /* Pairs with ut_lanes_releases: the search that follows that sees what was released. */
    __atomic_add_fetch(&releases, 1, __ATOMIC_RELEASE);
}

uint64_t ut_lanes_releases(void)
{
    /* Pairs with ut_lanes_note_release. */
    return __atomic_load_n(&releases, __ATOMIC_ACQUIRE);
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

static enum ut_extent_outcome take_charged(struct ut_ring *ring, uint64_t handle, enum ut_account account,
                                           struct ut_extent_request *extent)
{
    const uint32_t charged = ut_budget_charge(ring, handle, account, extent->units, extent->least);
    extent->units = charged;
    const enum ut_extent_outcome outcome = charged > 0 ? ut_extent_take(ring, extent) : UT_EXTENT_EXHAUSTED;
    ut_budget_refund(ring, handle, account, outcome == UT_EXTENT_TAKEN ? charged - extent->units : charged);
    return outcome;
}

static struct ut_lane *describe_lane(struct ut_ring *ring, const struct ut_object_info *object,
                                     const struct ut_extent_request *extent)
{
    struct ut_lane *lane = (struct ut_lane *)ut_ring_unit(ring, extent->unit);
    const size_t size = ut_units_size(ring, extent->units);
    const uint32_t slot_size = slot_size_for(object);
    lane->info = (struct ut_lane_info){
        .id = __atomic_add_fetch(&ring->last_lane_id, 1, __ATOMIC_RELAXED),
        .object = *object,
        .slot_count = (uint32_t)((size - sizeof *lane) / slot_size),
        .slot_size = slot_size,
        .node = ut_numa_locate(lane, size),
        .writer_node = UT_NODE_UNKNOWN,
    };
    lane->shape.slot_count = lane->info.slot_count;
    return lane;
}

bool ut_lanes_make_shared(struct ut_ring *ring, const struct ut_object_info *object)
{
    const uint32_t least = units_for_slots(ring, object, SLOTS_MIN);
    const uint32_t usual = ut_units_for(ring, SHARED_LANE_SIZE);
    const bool is_early = ut_budget_balance(ring, UT_ACCOUNT_OBJECTS) <=
                          ring->view.geometry.unit_count / EARLY_SHARE + 2 * usual;
    const uint32_t units = is_early && !ut_extents_are_scarce(ring) ? MAX(least, usual) : least;
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    ut_threads_reap();
    struct ut_extent_request extent;
    enum ut_extent_outcome outcome = UT_EXTENT_BUSY;
    for (int yields = 0; outcome == UT_EXTENT_BUSY && yields <= YIELDS_WHEN_BUSY; yields++) {
        if (yields > 0)
            sched_yield();
        extent = (struct ut_extent_request){.units = units, .least = least};
        outcome = take_charged(ring, object->handle, UT_ACCOUNT_OBJECTS, &extent);
    }
    if (outcome == UT_EXTENT_TAKEN) {
        describe_lane(ring, object, &extent)->info.flags = UT_LANE_SHARED;
        ring->shared_units[ut_handle_index(object->handle)] = (uint16_t)extent.unit;
        ut_extent_publish(ring, &extent, UT_EXTENT_LANE);
    }
    ut_undisturbed_end(&before);
    return outcome == UT_EXTENT_TAKEN;
}

static void describe_thread(struct ut_lane *lane, const struct ut_writer *writer)
{
    memcpy(lane->info.thread_name, writer->name, sizeof writer->name);
    if (ut_thread.is_ending)
        lane->info.flags |= UT_LANE_THREAD_EXITED;
}

/* Smaller than usual only for want of budget, since a thread's last records are worth giving up old ones for.
 */
static struct ut_extent_request plan_head(const struct ut_ring *ring, const struct ut_object_info *object)
{
    const uint32_t units = units_for_slots(ring, object, MIN(ut_slots_wanted(object), HEAD_SLOTS));
    const uint32_t least = MAX(MIN(units, ut_budget_room(ring, UT_ACCOUNT_HEADS)),
                               MIN(units, units_for_slots(ring, object, SLOTS_MIN)));
    /* Only whole pages can be placed on a node. */
    const bool has_own_pages = ut_numa_matters && __atomic_load_n(&ring->head_units, __ATOMIC_RELAXED) <
                                                      ring->view.geometry.unit_count / OWN_PAGES_SHARE;
    return (struct ut_extent_request){
        .units = has_own_pages ? roundup(units, ut_units_for(ring, ring->page_size)) : units,
        .least = least,
        .for_thread = true,
        .starts_page = has_own_pages};
}

static void bind_lane(struct ut_ring *ring, const struct ut_object_info *object, struct ut_writer *writer,
                      struct ut_binding *binding)
{
    const uint64_t releases_seen = ut_lanes_releases();
    struct ut_extent_request extent = plan_head(ring, object);
    const enum ut_extent_outcome outcome = take_charged(ring, object->handle, UT_ACCOUNT_HEADS, &extent);
    if (outcome != UT_EXTENT_TAKEN) {
        if (binding->handle != ~object->handle)
            ut_log(0, "thread %u shares a lane of '%s': UTRACE_BUDGET has no room for another",
                   ut_thread_id(), object->name);
        *binding = (struct ut_binding){.handle = ~object->handle,
                                       .denied_at = releases_seen - (outcome == UT_EXTENT_BUSY)};
        ut_object_shared_lane(ring, object->handle)->info.flags |= UT_LANE_CRAMPED;
        return;
    }
    __atomic_add_fetch(&ring->head_units, extent.units, __ATOMIC_RELAXED);
    struct ut_lane *lane = describe_lane(ring, object, &extent);
    lane->info.tid = ut_thread_id();
    lane->info.writer_node = extent.node;
    lane->info.placement = (uint16_t)extent.placement;
    describe_thread(lane, writer);
    *ut_lane_state(lane) = (struct ut_lane_state){
        .slot_size = lane->info.slot_size,
        .quick_size_max = ut_clock.kind != UT_COUNTER_MONOTONIC
                              ? ut_payload_bytes(UT_QUICK_SIZE_MAX, object->payload_size)
                              : 0,
        .tid = lane->info.tid,
        .writer = ut_writer_number(writer),
        .incarnation = writer->incarnation,
    };
    ut_lane_promise(ring, lane);
    ut_extent_publish(ring, &extent, UT_EXTENT_LANE);
    *binding = (struct ut_binding){.handle = object->handle, .lane = lane};
}

struct ut_lane *ut_lanes_own(struct ut_ring *ring, const struct ut_object_info *object)
{
    const struct ut_binding *known = ut_writer_lookup(ut_thread.writer, object->handle);
    if (known->handle == object->handle)
        return known->lane;
    if (ut_thread.shares_lanes ||
        (known->handle == ~object->handle && known->denied_at == ut_lanes_releases()))
        return NULL;

    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    struct ut_writer *writer = ut_thread_enrol();
    struct ut_binding *binding = writer ? ut_writer_binding(writer, ut_handle_index(object->handle)) : NULL;
    if (binding && binding->handle != object->handle) {
        ut_lanes_check_name(writer);
        bind_lane(ring, object, writer, binding);
    }
    struct ut_lane *lane = binding && binding->handle == object->handle ? binding->lane : NULL;
    ut_undisturbed_end(&before);
    return lane;
}

/* Calls `visit` with each of the writer's lanes whose object is live, and so which cannot change hands. */
static void visit_lanes(const struct ut_writer *writer,
                        void (*visit)(struct ut_lane *, const struct ut_writer *))
{
    for (uint32_t index = 0; index < writer->bindings_used; index++) {
        const struct ut_binding *binding = &writer->bindings[index];
        struct ut_object *object = ut_object_pin(binding->handle);
        if (object) {
            visit(binding->lane, writer);
            ut_object_unpin(object);
        }
    }
}

void ut_lanes_describe_thread(const struct ut_writer *writer)
{
    visit_lanes(writer, describe_thread);
}

void ut_lanes_check_name(struct ut_writer *writer)
{
    char name[UT_THREAD_NAME_SIZE] = "";
    const int saved_errno = errno;
    const bool is_new = prctl(PR_GET_NAME, name) == 0 && memcmp(name, writer->name, sizeof name) != 0;
    errno = saved_errno;
    if (!is_new)
        return;
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    memcpy(writer->name, name, sizeof name);
    ut_lanes_describe_thread(writer);
    ut_undisturbed_end(&before);
}

static void refund_lane(struct ut_lane *lane, const struct ut_writer *writer)
{
    (void)writer;
    struct ut_ring *ring = ut_ring_current();
    const uint64_t handle = lane->info.object.handle;
    ut_budget_refund(ring, handle, UT_ACCOUNT_HEADS,
                     ut_extent_units(ut_extent_word(ring, ut_ring_unit_of(ring, lane))));
    ut_budget_refund(ring, handle, UT_ACCOUNT_GROWTH, ut_lane_state(lane)->charged);
}

void ut_lanes_give_up(const struct ut_writer *writer)
{
    visit_lanes(writer, refund_lane);
}
