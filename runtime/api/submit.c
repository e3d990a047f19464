/*
 * Three ways into a lane, each the fallback of the one before:
 *   submit_as       a short record to the thread's own lane: inlined, with no call and no locked instruction
 *   submit_marked   any record to the thread's own lane
 *   submit_pinned   all else: first records, shared lanes, interrupted submits, and refusals
 */
#include "runtime/api/submit.h"

#include <sys/param.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/interrupted.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/objects.h"
#include "runtime/process/signals.h"
#include "runtime/process/static_tls.h"
#include "runtime/ring/lanes.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define HOT __attribute__((hot, aligned(64)))

static uint32_t origin_of(uint32_t tid, uint8_t buffer_type)
{
    return tid | (uint32_t)buffer_type << UT_ORIGIN_TYPE_SHIFT;
}

/* What a thread does every 50 ms of its recording. */
OUTLINE TraStatus do_chores(void)
{
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    struct ut_ring *ring = ut_ring_current();
    struct ut_writer *writer = ut_thread.writer;
    if (ring)
        ut_clock_refresh(ring->header);
    if (ring && writer != &ut_no_writer) {
        writer->chores_due = __atomic_load_n(&ut_clock.anchor_due, __ATOMIC_RELAXED);
        writer->name_checks = 0;
        ut_threads_reap();
        ut_lanes_check_name(writer);
    }
    ut_undisturbed_end(&before);
    return TRACE_SUCCESS;
}

INLINE TraStatus leave(struct ut_writer *writer, uint64_t counter)
{
    ut_writer_leave(writer);
    return UNLIKELY(counter > writer->chores_due) ? do_chores() : TRACE_SUCCESS;
}

static void note_place(struct ut_submission *submission, struct ut_place place)
{
    submission->place = place;
    if (UNLIKELY(place.lane_id == 0))
        ut_count_drop();
}

/* Writes the submission's records, with the mark set if `lane` is the thread's own and nothing contends. */
static void write_all(struct ut_submission *submission, struct ut_lane *lane, bool is_contended,
                      struct ut_writer *noter)
{
    struct ut_record_header *record = &submission->record;
    record->counter = ut_counter();
    record->origin |= ut_thread_id();
    const uint8_t *bytes = submission->bytes;
    for (uint32_t left = submission->count; left > 0; left--, bytes += record->length)
        note_place(submission, is_contended ? ut_lane_write_contended(lane, *record, bytes, noter)
                                            : ut_lane_write_own(lane, *record, bytes));
}

/* Unpins the object, as early as it can: a signal handler that jumps out of here would leave it pinned. */
static void write_pinned(struct ut_object *object, struct ut_ring *ring, struct ut_submission *submission)
{
    const uint64_t handle = object->info.handle;
    struct ut_lane *own = ut_lanes_own(ring, &object->info);
    struct ut_writer *writer = ut_thread.writer;
    if (writer->in_flight != 0 && ut_submit_was_abandoned(writer))
        ut_writer_recover(writer);
    /* With the mark set, a signal handler's submit contends, and so passes over our slot. */
    const bool marks = writer != &ut_no_writer && writer->in_flight == 0, is_alone = marks && own;
    if (marks)
        ut_writer_enter(writer, handle);
    if (is_alone)
        ut_object_unpin(object);
    write_all(submission, own ? own : ut_object_shared_lane(ring, handle), !is_alone, marks ? writer : NULL);
    if (!is_alone)
        ut_object_unpin(object);
    if (marks)
        leave(writer, submission->record.counter);
    else if (ut_anchor_is_due(submission->record.counter))
        do_chores();
}

static TraStatus submit_slowly(uint64_t handle, struct ut_submission *submission)
{
    if (!submission->bytes || submission->record.length == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot submit %s",
                       submission->bytes ? "0 bytes" : "a null buffer");
    struct ut_object *object = ut_object_pin(handle);
    if (!object)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot submit: %ld is not the handle of a live object",
                       (TraHandle)handle);
    struct ut_ring *ring = ut_ring_current();
    const bool is_off =
        ring ? __atomic_load_n(&ring->gates[ut_handle_index(handle)], __ATOMIC_RELAXED) & UT_GATE_OFF
             : object->off_at_fork;
    if (!is_off && (ring = ut_ring_ensure())) {
        write_pinned(object, ring, submission);
        return TRACE_SUCCESS;
    }
    ut_object_unpin(object);
    for (uint32_t left = is_off ? 0 : submission->count; left > 0; left--)
        ut_count_drop();
    return TRACE_SUCCESS;
}

/* These take their arguments in the order of the public functions, which can then jump to them as they are.
 */

OUTLINE TraStatus submit_pinned(uint64_t handle, const void *buffer, uint32_t size, uint8_t buffer_type,
                                const void *call_site)
{
    return submit_slowly(
        handle, &(struct ut_submission){.record = {0, (uintptr_t)call_site, origin_of(0, buffer_type), size},
                                        .bytes = buffer,
                                        .count = 1});
}

/* Entered with the in-flight mark set. */
OUTLINE TraStatus submit_marked(struct ut_lane *lane, const void *buffer, uint32_t size, uint8_t buffer_type,
                                const void *call_site, struct ut_writer *writer)
{
    if (UNLIKELY(!buffer || size == 0)) {
        ut_writer_leave(writer);
        return submit_pinned(0, buffer, size, buffer_type, call_site);
    }
    const struct ut_record_header record = {ut_counter(), (uintptr_t)call_site,
                                            origin_of(ut_lane_state(lane)->tid, buffer_type), size};
    if (UNLIKELY(ut_lane_write_own(lane, record, buffer).lane_id == 0))
        ut_count_drop();
    return leave(writer, record.counter);
}

/* `size` is the record's length again. Passed wide all the way, it needs one register and not two. */
INLINE void fill(struct ut_slot *slot, uint64_t sequence, struct ut_record_header record, const void *buffer,
                 size_t size)
{
    ut_slot_open(slot, sequence);
    slot->record = record;
    ut_copy_quickly(slot->payload, buffer, size);
    ut_slot_close(slot, sequence);
}

/* Six arguments, so that the inlined path can jump here and needs no stack frame. */
OUTLINE TraStatus finish_off_cursor(struct ut_lane *lane, const void *buffer, uint64_t counter,
                                    uint64_t sequence, uint64_t type_and_size, const void *call_site)
{
    struct ut_slot *slot = ut_lane_advance(lane, sequence);
    const uint32_t origin = origin_of(ut_lane_state(lane)->tid, (uint8_t)(type_and_size >> 32));
    const uint32_t size = (uint32_t)type_and_size;
    if (slot)
        fill(slot, sequence, (struct ut_record_header){counter, (uintptr_t)call_site, origin, size}, buffer,
             size);
    return leave(ut_thread.writer, counter);
}

/* Sets the in-flight mark and gives the thread's own lane, or does neither. */
INLINE bool enter(struct ut_writer *writer, const uint64_t *gate, uint64_t handle, struct ut_lane **lane)
{
    const struct ut_binding *binding = ut_writer_lookup(writer, handle);
    if (UNLIKELY(binding->handle != handle || writer->in_flight != 0))
        return false;
    /* The lane may be touched only if the gate is still open once the mark is set. */
    ut_writer_enter(writer, handle);
    *lane = binding->lane;
    if (LIKELY(__atomic_load_n(gate, __ATOMIC_RELAXED) == handle))
        return true;
    ut_writer_leave(writer);
    return false;
}

INLINE bool is_quick(const struct ut_lane *lane, const void *buffer, uint32_t size)
{
    return LIKELY(size - 1 < ut_lane_state(lane)->quick_size_max) && LIKELY(buffer);
}

INLINE TraStatus submit_as(struct ut_writer *writer, const uint64_t *gate, uint64_t handle,
                           const void *buffer, size_t size, uint8_t buffer_type, const void *call_site)
{
    struct ut_lane *lane;
    if (!enter(writer, gate, handle, &lane))
        return submit_pinned(handle, buffer, (uint32_t)size, buffer_type, call_site);
    if (!is_quick(lane, buffer, (uint32_t)size))
        return submit_marked(lane, buffer, (uint32_t)size, buffer_type, call_site, writer);
    const uint64_t counter = ut_cpu_counter();
    const uint64_t sequence = ut_lane_claim_own(lane, 1);
    struct ut_slot *slot;
    if (!ut_lane_slot_at_hand(lane, sequence, &slot))
        return finish_off_cursor(lane, buffer, counter, sequence, (uint64_t)buffer_type << 32 | size,
                                 call_site);
    const uint32_t origin = origin_of(ut_lane_state(lane)->tid, buffer_type);
    fill(slot, sequence, (struct ut_record_header){counter, (uintptr_t)call_site, origin, (uint32_t)size},
         buffer, size);
    return leave(writer, counter);
}

OUTLINE TraStatus submit_with_dynamic_tls(uint64_t handle, const void *buffer, uint32_t size,
                                          uint8_t buffer_type, const void *call_site)
{
    ut_settle();
    return submit_as(ut_thread.writer, ut_gate(handle), handle, buffer, size, buffer_type, call_site);
}

/* For a gate that does not hold the handle. */
INLINE bool is_switched_off(uint64_t gate, uint64_t handle, const void *buffer, uint32_t size)
{
    return LIKELY(gate == (handle | UT_GATE_OFF)) && LIKELY(buffer) && LIKELY(size != 0);
}

INLINE TraStatus submit(uint64_t handle, const void *buffer, size_t size, uint8_t buffer_type,
                        const void *call_site)
{
    const uint64_t *gate = ut_gate(handle);
    const uint64_t seen = __atomic_load_n(gate, __ATOMIC_RELAXED);
    if (UNLIKELY(seen != handle)) {
        if (LIKELY(is_switched_off(seen, handle, buffer, (uint32_t)size)))
            return TRACE_SUCCESS;
        return submit_pinned(handle, buffer, (uint32_t)size, buffer_type, call_site);
    }
    struct ut_writer *writer;
    if (!ut_writer_at_hand(&writer))
        return submit_with_dynamic_tls(handle, buffer, (uint32_t)size, buffer_type, call_site);
    __asm__("" : "+r"(size)); /* See fill. */
    return submit_as(writer, gate, handle, buffer, size, buffer_type, call_site);
}

HOT TraStatus UtraceSubmit(TraHandle handle, const void *buffer, uint32_t size)
{
    return submit((uint64_t)handle, buffer, size, 0, __builtin_return_address(0));
}

HOT TraStatus UtraceSubmitByType(TraHandle handle, uint8_t bufferType, const void *buffer, uint32_t size)
{
    return submit((uint64_t)handle, buffer, size, bufferType, __builtin_return_address(0));
}

HOT TraStatus ut_submit(TraHandle handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                        const void *call_site)
{
    return submit((uint64_t)handle, buffer, size, buffer_type, call_site);
}

TraStatus UtraceSubmitFrom(TraHandle handle, uint8_t bufferType, const void *buffer, uint32_t size,
                           const void *callSite)
{
    return ut_submit(handle, bufferType, buffer, size, callSite);
}

/*
 * Writes records of `least` to `most` bytes for as long as their slots are under the cursor. Each claims its
 * own number, so that a kill or a jump costs no more than one. Returns how many are left, the first of which
 * has claimed
 * `*sequence`; if none is, that is the last one's.
 */
INLINE uint32_t fill_run(struct ut_lane *lane, const struct ut_record_header *header, const uint8_t *bytes,
                         uint32_t left, uint64_t *sequence, uint32_t least, uint32_t most)
{
    const struct ut_record_header record = *header;
    if (record.length < least || record.length > most)
        __builtin_unreachable();
    uint64_t number = *sequence = ut_lane_claim_own(lane, 1);
    struct ut_slot *slot;
    if (!ut_lane_slot_at_hand(lane, number, &slot))
        return left;
    const struct ut_lane_state *state = ut_lane_state(lane);
    const size_t slot_size = state->slot_size;
    const uint32_t at_hand = state->count - ((uint32_t)number - state->first);
    const uint64_t first = number, last = first + MIN(left, at_hand) - 1;
    /* The slots' addresses do not wait for the claims, which only a signal handler's submit can upset. */
    for (;; slot = (struct ut_slot *)((uint8_t *)slot + slot_size), bytes += record.length) {
        fill(slot, number, record, bytes, record.length);
        if (number++ == last)
            break;
        uint64_t upset = ut_lane_claim_own(lane, 1) - number;
        __asm__("" : "+r"(upset));
        if (UNLIKELY(upset != 0)) {
            *sequence = number + upset;
            return left - (uint32_t)(number - first);
        }
    }
    left -= (uint32_t)(number - first);
    *sequence = left > 0 ? ut_lane_claim_own(lane, 1) : last;
    return left;
}

/* A loop for each way of copying, with no call in it, so that all that it needs stays in registers. */
OUTLINE uint32_t fill_while_at_hand(struct ut_lane *lane, const struct ut_record_header *record,
                                    const uint8_t *bytes, uint32_t left, uint64_t *sequence)
{
    if (record->length > 64)
        return fill_run(lane, record, bytes, left, sequence, 65, UT_QUICK_SIZE_MAX);
    if (record->length > 32)
        return fill_run(lane, record, bytes, left, sequence, 33, 64);
    return fill_run(lane, record, bytes, left, sequence, 1, 32);
}

INLINE uint64_t fill_one(struct ut_lane *lane, const struct ut_submission *submission)
{
    const uint64_t sequence = ut_lane_claim_own(lane, 1);
    struct ut_slot *slot;
    if (ut_lane_slot_at_hand(lane, sequence, &slot) || (slot = ut_lane_advance(lane, sequence)))
        fill(slot, sequence, submission->record, submission->bytes, submission->record.length);
    return sequence;
}

/* Returns the last record's number. */
INLINE uint64_t fill_many(struct ut_lane *lane, const struct ut_submission *submission)
{
    const struct ut_record_header *record = &submission->record;
    const uint8_t *end = (const uint8_t *)submission->bytes + (size_t)submission->count * record->length;
    uint64_t sequence = 0;
    for (uint32_t left = submission->count; left > 0; left--) {
        left = fill_while_at_hand(lane, record, end - (size_t)left * record->length, left, &sequence);
        if (left == 0)
            break;
        struct ut_slot *slot = ut_lane_advance(lane, sequence);
        if (slot)
            fill(slot, sequence, *record, end - (size_t)left * record->length, record->length);
    }
    return sequence;
}

INLINE TraStatus submit_all(uint64_t handle, struct ut_submission *submission, bool is_single)
{
    const uint64_t *gate = ut_gate(handle);
    const uint64_t seen = __atomic_load_n(gate, __ATOMIC_RELAXED);
    struct ut_record_header *record = &submission->record;
    if (UNLIKELY(seen != handle))
        return is_switched_off(seen, handle, submission->bytes, record->length)
                   ? TRACE_SUCCESS
                   : submit_slowly(handle, submission);
    struct ut_writer *writer;
    if (!ut_writer_at_hand(&writer)) {
        ut_settle();
        writer = ut_thread.writer;
    }
    struct ut_lane *lane;
    if (UNLIKELY(!submission->bytes || record->length == 0) || !enter(writer, gate, handle, &lane))
        return submit_slowly(handle, submission);
    if (is_quick(lane, submission->bytes, record->length)) {
        record->counter = ut_cpu_counter();
        record->origin |= ut_lane_state(lane)->tid;
        submission->place = (struct ut_place){lane->info.id, is_single ? fill_one(lane, submission)
                                                                       : fill_many(lane, submission)};
    } else {
        write_all(submission, lane, false, NULL);
    }
    return leave(writer, record->counter);
}

HOT TraStatus ut_submit_one(uint64_t handle, struct ut_submission *submission)
{
    return submit_all(handle, submission, true);
}

HOT TraStatus UtraceSubmitMany(TraHandle handle, uint8_t bufferType, const void *records, uint32_t size,
                               uint32_t count)
{
    /* An empty batch may be a null pointer, as an empty vector's is. */
    return submit_all((uint64_t)handle,
                      &(struct ut_submission){.record = {0, (uintptr_t)__builtin_return_address(0),
                                                         origin_of(0, bufferType), size},
                                              .bytes = count > 0 ? records : "",
                                              .count = count},
                      false);
}
