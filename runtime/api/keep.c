#include "runtime/api/submit.h"
#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/ring/kept.h"

TraStatus UtraceKeep(TraHandle handle, uint8_t bufferType, uint64_t key, const void *buffer, uint32_t size)
{
    struct ut_ring *ring = ut_ring_current();
    if (ring)
        ut_kept_prefetch(ring, (uint64_t)handle, key);
    struct ut_submission submission = {.record = {0, (uintptr_t)__builtin_return_address(0),
                                                  (uint32_t)bufferType << UT_ORIGIN_TYPE_SHIFT, size},
                                       .bytes = buffer,
                                       .count = 1};
    const TraStatus status = ut_submit_one((uint64_t)handle, &submission);
    ring = ut_ring_current();
    if (submission.place.lane_id == 0 || !ring)
        return status;
    const struct ut_kept_record kept = {(uint64_t)handle, key, submission.place.lane_id,
                                        submission.place.sequence, submission.record};
    if (!ut_kept_add(ring, &kept, buffer, ut_payload_bytes(size, ut_object_payload_size((uint64_t)handle))))
        ut_count(&ring->header->status.unkept_records);
    return TRACE_SUCCESS;
}

TraStatus UtraceRelease(TraHandle handle, uint64_t key)
{
    if (!ut_object_is_live((uint64_t)handle))
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot release: %ld is not the handle of a live object",
                       handle);
    struct ut_ring *ring = ut_ring_current();
    if (ring)
        ut_kept_release(ring, (uint64_t)handle, key);
    return TRACE_SUCCESS;
}
