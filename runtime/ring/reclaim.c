#include "runtime/ring/reclaim.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/process/thread.h"
#include "runtime/ring/lane_write.h"

static bool barrier_registered;
static bool barrier_refused;

void ut_reclaim_prepare(void)
{
    if (!__atomic_load_n(&barrier_registered, __ATOMIC_RELAXED)) {
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
        __atomic_store_n(&barrier_registered, true, __ATOMIC_RELAXED);
    }
}

/*
 * A writer sets its in-flight mark and then reads the gate, with no fence between. This puts one into every
 * running thread: afterwards either its mark is visible, or it will see that the gate is closed.
 */
static bool fence_all_threads(void)
{
    ut_reclaim_prepare();
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        return true;
    if (!__atomic_test_and_set(&barrier_refused, __ATOMIC_RELAXED))
        ut_log(errno, "lanes of destroyed objects are kept until their threads exit: membarrier is refused");
    return false;
}

static bool thread_has_exited(const struct ut_writer *writer, const struct ut_lane *lane)
{
    /* Pairs with the increment in end_thread (thread.c): its last record is written. */
    return __atomic_load_n(&writer->incarnation, __ATOMIC_ACQUIRE) != ut_lane_state(lane)->incarnation;
}

static bool is_in_flight(const struct ut_writer *writer, uint64_t handle)
{
    /* Pairs with ut_writer_leave (lane_write.h): the record that it was writing is done. */
    return __atomic_load_n(&writer->in_flight, __ATOMIC_ACQUIRE) == handle;
}

static bool can_reclaim(const struct ut_lane *lane, bool for_certain, bool *busy)
{
    const bool is_shared = lane->info.flags & UT_LANE_SHARED;
    const struct ut_writer *writer = is_shared ? NULL : ut_writer_at(ut_lane_state(lane)->writer);
    if (writer && thread_has_exited(writer, lane))
        return true;
    const uint64_t handle = lane->info.object.handle;
    if (ut_object_is_live(handle))
        return false;
    if (writer && writer != ut_thread.writer &&
        (__atomic_load_n(&barrier_refused, __ATOMIC_RELAXED) || (for_certain && !fence_all_threads())))
        return false;
    const bool in_use = ut_object_is_pinned(handle) || (writer && is_in_flight(writer, handle));
    *busy |= in_use;
    return !in_use;
}

bool ut_reclaim_looks_possible(const struct ut_lane *lane, bool *busy)
{
    return can_reclaim(lane, false, busy);
}

bool ut_reclaim_is_safe(const struct ut_lane *lane)
{
    return can_reclaim(lane, true, &(bool){false});
}

uint64_t ut_reclaim_last_used(const struct ut_lane *lane, size_t size)
{
    const uint64_t claimed = __atomic_load_n(&lane->claimed, __ATOMIC_RELAXED);
    const uint32_t slot_count = __atomic_load_n(&lane->info.slot_count, __ATOMIC_RELAXED);
    if (claimed == 0 || slot_count == 0)
        return 0;
    const uint64_t offset =
        sizeof *lane + (claimed - 1) % slot_count * __atomic_load_n(&lane->info.slot_size, __ATOMIC_RELAXED);
    if (offset > size - sizeof(struct ut_slot) || offset % 8 != 0)
        return 0;
    return ((const struct ut_slot *)((const uint8_t *)lane + offset))->record.counter;
}

static void raise_to(uint64_t *word, uint64_t value)
{
    uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

void ut_reclaim_note_loss(struct ut_ring *ring, const struct ut_lane *lane, size_t size)
{
    const uint64_t last_used = ut_reclaim_last_used(lane, size);
    struct ut_object *object = ut_object_pin(lane->info.object.handle);
    if (object) {
        raise_to(&ut_object_shared_lane(ring, lane->info.object.handle)->info.reclaimed_counter, last_used);
        ut_object_unpin(object);
    } else {
        raise_to(&ring->header->status.reclaimed_counter, last_used);
        raise_to(&ring->header->status.reclaimed_counter, lane->info.reclaimed_counter);
    }
}
