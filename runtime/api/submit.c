/*
 * Three ways into a lane, each the fallback of the one before:
 *   submit_as       a short record to the thread's own lane: inlined, with no call and no locked instruction
 *   submit_marked   any record to the thread's own lane
 *   submit_pinned   all else: first records, shared lanes, interrupted submits, and refusals
 */
#include "runtime/api/submit.h"

#include <errno.h>

#include "runtime/api/static_tls.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/objects.h"
#include "runtime/ring/lane_write.h"
#include "runtime/ring/lanes.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))

static uint32_t origin_of(uint32_t tid, uint8_t buffer_type)
{
    return tid | (uint32_t)buffer_type << UT_ORIGIN_TYPE_SHIFT;
}

OUTLINE TraStatus refresh_anchor(void)
{
    const int saved_errno = errno;
    struct ut_ring *ring = ut_ring_current();
    if (ring)
        ut_clock_refresh(ring->header);
    errno = saved_errno;
    return TRACE_SUCCESS;
}

static void write_pinned(const struct ut_object *object, struct ut_record_header record, const void *buffer)
{
    const uint64_t handle = object->info.handle;
    struct ut_ring *ring = ut_ring_current();
    if (ring ? __atomic_load_n(&ring->gates[ut_handle_index(handle)], __ATOMIC_RELAXED) & UT_GATE_OFF
             : object->off_at_fork)
        return;
    ring = ut_ring_ensure();
    if (!ring) {
        ut_count_ringless_drop();
        return;
    }
    struct ut_lane *lane = ut_lanes_own(ring, &object->info);
    /* With the mark set, a signal handler's submit comes this way too, and so passes over our slot. */
    struct ut_writer *writer = ut_thread.writer;
    const bool marks = lane && writer->in_flight == 0;
    if (marks)
        ut_writer_enter(writer, handle);
    record.counter = ut_counter();
    if (!ut_lane_write_contended(lane ? lane : ut_object_shared_lane(ring, handle), record, buffer))
        ut_count(&ring->header->status.dropped_records);
    if (marks)
        ut_writer_leave(writer);
    if (ut_anchor_is_due(record.counter))
        ut_clock_refresh(ring->header);
}

OUTLINE TraStatus submit_pinned(uint64_t handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                                const void *call_site)
{
    if (!buffer || size == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot submit %s", buffer ? "0 bytes" : "a null buffer");
    struct ut_object *object = ut_object_pin(handle);
    if (!object)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot submit: %ld is not the handle of a live object",
                       (TraHandle)handle);
    const int saved_errno = errno;
    write_pinned(
        object,
        (struct ut_record_header){0, (uintptr_t)call_site, origin_of(ut_thread_id(), buffer_type), size},
        buffer);
    ut_object_unpin(object);
    errno = saved_errno;
    return TRACE_SUCCESS;
}

/* Entered with the in-flight mark set. */
OUTLINE TraStatus submit_marked(struct ut_lane *lane, uint8_t buffer_type, const void *buffer, uint32_t size,
                                const void *call_site, struct ut_writer *writer)
{
    if (UNLIKELY(!buffer || size == 0)) {
        ut_writer_leave(writer);
        return submit_pinned(0, buffer_type, buffer, size, call_site);
    }
    const uint64_t counter = ut_counter();
    const struct ut_record_header record = {counter, (uintptr_t)call_site,
                                            origin_of(ut_lane_state(lane)->tid, buffer_type), size};
    ut_lane_write_own(lane, record, buffer);
    ut_writer_leave(writer);
    return UNLIKELY(ut_anchor_is_due(counter)) ? refresh_anchor() : TRACE_SUCCESS;
}

INLINE TraStatus finish(struct ut_writer *writer, struct ut_slot *slot, uint64_t sequence,
                        struct ut_record_header record, const void *buffer)
{
    ut_slot_open(slot, sequence);
    slot->record = record;
    ut_copy_quickly(slot->payload, buffer, record.length);
    ut_slot_close(slot, sequence);
    ut_writer_leave(writer);
    return UNLIKELY(ut_anchor_is_due(record.counter)) ? refresh_anchor() : TRACE_SUCCESS;
}

/* Six arguments, so that the inlined path can jump here and needs no stack frame. */
OUTLINE TraStatus finish_after_wrap(struct ut_lane *lane, uint64_t sequence, const void *buffer,
                                    uint64_t origin_and_size, uint64_t counter, const void *call_site)
{
    const struct ut_record_header record = {counter, (uintptr_t)call_site, (uint32_t)origin_and_size,
                                            (uint32_t)(origin_and_size >> 32)};
    return finish(ut_thread.writer, ut_lane_wrap(lane, sequence), sequence, record, buffer);
}

INLINE TraStatus submit_as(struct ut_writer *writer, const uint64_t *gate, uint64_t handle,
                           uint8_t buffer_type, const void *buffer, uint32_t size, const void *call_site)
{
    const struct ut_binding *binding = ut_writer_lookup(writer, handle);
    if (UNLIKELY(binding->handle != handle || writer->in_flight != 0))
        return submit_pinned(handle, buffer_type, buffer, size, call_site);
    struct ut_lane *lane = binding->lane;

    /* The lane may be touched only if the gate is still open once the mark is set. */
    ut_writer_enter(writer, handle);
    if (UNLIKELY(__atomic_load_n(gate, __ATOMIC_RELAXED) != handle)) {
        ut_writer_leave(writer);
        return submit_pinned(handle, buffer_type, buffer, size, call_site);
    }
    const struct ut_lane_state *state = ut_lane_state(lane);
    if (UNLIKELY(size - 1 >= state->quick_size_max || !buffer))
        return submit_marked(lane, buffer_type, buffer, size, call_site, writer);

    const uint64_t counter = ut_cpu_counter();
    const uint64_t sequence = ut_lane_claim_own(lane, 1);
    const uint64_t index = sequence - state->lap_start;
    const uint32_t origin = origin_of(state->tid, buffer_type);
    if (UNLIKELY(index >= state->slot_count))
        return finish_after_wrap(lane, sequence, buffer, origin | (uint64_t)size << 32, counter, call_site);
    return finish(writer, ut_lane_slot(lane, index), sequence,
                  (struct ut_record_header){counter, (uintptr_t)call_site, origin, size}, buffer);
}

OUTLINE TraStatus submit_with_dynamic_tls(uint64_t handle, uint8_t buffer_type, const void *buffer,
                                          uint32_t size, const void *call_site)
{
    return submit_as(ut_thread.writer, ut_gate(handle), handle, buffer_type, buffer, size, call_site);
}

INLINE TraStatus submit(uint64_t handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                        const void *call_site)
{
    const uint64_t *gate = ut_gate(handle);
    const uint64_t difference = __atomic_load_n(gate, __ATOMIC_RELAXED) ^ handle;
    if (UNLIKELY(difference != 0)) {
        if (LIKELY(difference == UT_GATE_OFF && (TraHandle)handle > 1 && buffer && size != 0))
            return TRACE_SUCCESS;
        return submit_pinned(handle, buffer_type, buffer, size, call_site);
    }
    if (UNLIKELY(!ut_writer_is_at_hand()))
        return submit_with_dynamic_tls(handle, buffer_type, buffer, size, call_site);
    return submit_as(ut_writer_at_hand(), gate, handle, buffer_type, buffer, size, call_site);
}

#define HOT __attribute__((hot, aligned(64)))

HOT TraStatus UtraceSubmit(TraHandle handle, const void *buffer, uint32_t size)
{
    return submit((uint64_t)handle, 0, buffer, size, __builtin_return_address(0));
}

HOT TraStatus UtraceSubmitByType(TraHandle handle, uint8_t bufferType, const void *buffer, uint32_t size)
{
    return submit((uint64_t)handle, bufferType, buffer, size, __builtin_return_address(0));
}

HOT TraStatus ut_submit(TraHandle handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                        const void *call_site)
{
    return submit((uint64_t)handle, buffer_type, buffer, size, call_site);
}

TraStatus UtraceSubmitFrom(TraHandle handle, uint8_t bufferType, const void *buffer, uint32_t size,
                           const void *callSite)
{
    return ut_submit(handle, bufferType, buffer, size, callSite);
}
