#include "runtime/api/events.h"

#include <stdlib.h>

#include "runtime/dump/dump_file.h"
#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/objects.h"
#include "utrace.h"

enum {
    EVENTS_MAX = 4096
};

/* Reports read events with no lock, so an entry is used again but never freed. */
struct event {
    uint64_t live_handle;
    struct ut_name name;
    uint32_t limit;
    uint64_t dumps; /* Written, or being written; above them, the generation of the process that counted. */
    uint8_t bound[UT_GATES_MAX / 8]; /* A bit for each object index. */
};

static struct event *events[EVENTS_MAX];
static uint32_t events_end;

static struct event *event_at(uint32_t index)
{
    /* Pairs with the store in free_entry: the entry is zeroed. */
    return index < EVENTS_MAX ? __atomic_load_n(&events[index], __ATOMIC_ACQUIRE) : NULL;
}

static uint64_t live_handle(const struct event *event)
{
    /* Pairs with the store in UtraceEventCreate: the name is whole. */
    return __atomic_load_n(&event->live_handle, __ATOMIC_ACQUIRE);
}

static struct event *live_event(TraEventHandle handle, const char *action)
{
    struct event *event = event_at(ut_handle_index((uint64_t)handle));
    if (handle > 0 && event && live_handle(event) == (uint64_t)handle)
        return event;
    ut_fail(TRACE_INVALID_PARAM, 0, "cannot %s: %ld is not the handle of a live event", action, handle);
    return NULL;
}

static uint64_t find_event(const struct ut_name *name)
{
    const struct event *event;
    for (uint32_t index = 0; (event = event_at(index)); index++) {
        const uint64_t handle = live_handle(event);
        const bool matches = memcmp(event->name.text, name->text, sizeof name->text) == 0;
        /* Pairs with the fence in UtraceEventCreate: a successor's name comes with another handle. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (handle != 0 && matches && live_handle(event) == handle)
            return handle;
    }
    return 0;
}

static struct event *free_entry(uint32_t *index)
{
    for (*index = 0; *index < events_end; ++*index) {
        if (events[*index]->live_handle == 0)
            return events[*index];
    }
    struct event *event = events_end < EVENTS_MAX ? calloc(1, sizeof *event) : NULL;
    if (event) {
        /* Pairs with event_at. The second is a release so that a child never has the count without the entry.
         */
        __atomic_store_n(&events[events_end], event, __ATOMIC_RELEASE);
        __atomic_store_n(&events_end, events_end + 1, __ATOMIC_RELEASE);
    }
    return event;
}

TraEventHandle UtraceEventCreate(const char *name)
{
    struct ut_name checked;
    if (!ut_name_parse(&checked, name, "an event"))
        return TRACE_INVALID_HANDLE;
    ut_lock();
    uint32_t index = 0;
    const bool exists = find_event(&checked) != 0;
    struct event *event = exists ? NULL : free_entry(&index);
    const uint64_t handle = ut_handle_make(index);
    if (event) {
        /* Pairs with the fence in find_event. */
        __atomic_thread_fence(__ATOMIC_RELEASE);
        *event = (struct event){.name = checked};
        /* Pairs with live_handle. */
        __atomic_store_n(&event->live_handle, handle, __ATOMIC_RELEASE);
    }
    ut_unlock();
    if (event)
        return (TraEventHandle)handle;
    return ut_fail(TRACE_INVALID_HANDLE, 0, "cannot create the event '%s': %s", name,
                   exists                ? "it exists"
                   : index == EVENTS_MAX ? "4096 events are live"
                                         : "out of memory");
}

TraEventHandle UtraceEventGetHandle(const char *name)
{
    struct ut_name checked;
    if (!ut_name_parse(&checked, name, "an event"))
        return TRACE_INVALID_HANDLE;
    const uint64_t handle = find_event(&checked);
    return handle != 0 ? (TraEventHandle)handle
                       : ut_fail(TRACE_INVALID_HANDLE, 0, "no event is named '%s'", name);
}

void UtraceEventDestroy(TraEventHandle event)
{
    ut_lock_tables();
    struct event *live = live_event(event, "destroy");
    if (live)
        __atomic_store_n(&live->live_handle, 0, __ATOMIC_RELAXED);
    ut_unlock();
}

TraStatus UtraceEventBindTrace(TraEventHandle event, TraHandle handle)
{
    const uint32_t index = ut_handle_index((uint64_t)handle);
    TraStatus status = TRACE_SUCCESS;
    ut_lock_tables();
    struct event *live = live_event(event, "bind");
    if (!live)
        status = TRACE_INVALID_PARAM;
    else if (!ut_object_is_live((uint64_t)handle))
        status =
            ut_fail(TRACE_INVALID_PARAM, 0, "cannot bind: %ld is not the handle of a live object", handle);
    else
        __atomic_or_fetch(&live->bound[index / 8], (uint8_t)(1U << (index % 8)), __ATOMIC_RELAXED);
    ut_unlock();
    return status;
}

void ut_events_unbind(uint64_t object)
{
    const uint32_t index = ut_handle_index(object);
    for (uint32_t i = 0; i < events_end; i++)
        __atomic_and_fetch(&events[i]->bound[index / 8], (uint8_t) ~(1U << (index % 8)), __ATOMIC_RELAXED);
}

TraStatus UtraceEventSetAttr(TraEventHandle event, const TraceEventAttr *attr)
{
    if (!attr)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot set an event's attributes: they are null");
    ut_lock_tables();
    struct event *live = live_event(event, "set attributes");
    if (live)
        __atomic_store_n(&live->limit, attr->limitedNum, __ATOMIC_RELAXED);
    ut_unlock();
    return live ? TRACE_SUCCESS : TRACE_INVALID_PARAM;
}

struct report {
    const struct event *event;
    uint64_t handle;
};

static bool is_bound(void *context, const struct ut_lane_info *lane)
{
    const struct report *report = context;
    const uint32_t index = ut_handle_index(lane->object.handle);
    /* The bit is read between two checks, so it is this object's and this event's, and no successor's. */
    if (!ut_object_is_live(lane->object.handle))
        return false;
    /* Acquire, only to keep the loads below after it; it pairs with the mutex that covers every change. */
    const uint8_t bits = __atomic_load_n(&report->event->bound[index / 8], __ATOMIC_ACQUIRE);
    return (bits >> (index % 8) & 1) && ut_object_is_live(lane->object.handle) &&
           live_handle(report->event) == report->handle;
}

static TraStatus report_event(TraEventHandle handle, bool sync)
{
    struct event *event = live_event(handle, "report");
    if (!event)
        return TRACE_INVALID_PARAM;
    const uint32_t limit = __atomic_load_n(&event->limit, __ATOMIC_RELAXED);
    ut_settle();
    const uint64_t generation = (uint64_t)ut_life.generation << 32;
    uint64_t seen = __atomic_load_n(&event->dumps, __ATOMIC_RELAXED);
    uint32_t dumps;
    do {
        /* A forked child may write limitedNum dumps of its own. */
        dumps = seen >= generation ? (uint32_t)seen : 0;
        if (limit != 0 && dumps >= limit) {
            struct ut_ring *ring = ut_ring_current();
            if (ring)
                ut_count(&ring->header->status.suppressed_reports);
            return TRACE_SUCCESS;
        }
    } while (!__atomic_compare_exchange_n(&event->dumps, &seen, generation + dumps + 1, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));

    const struct ut_name name = event->name;
    const TraStatus status = ut_dump(&(struct ut_dump_order){
        .reason = UT_REASON_EVENT,
        .name = name.text,
        .select = is_bound,
        .context = &(struct report){event, (uint64_t)handle},
        .sync = sync,
        .first_of_its_kind = dumps == 0,
    });
    if (status != TRACE_SUCCESS)
        __atomic_sub_fetch(&event->dumps, 1, __ATOMIC_RELAXED);
    return status;
}

TraStatus UtraceEventReport(TraEventHandle event)
{
    return report_event(event, false);
}

TraStatus UtraceEventReportSync(TraEventHandle event)
{
    return report_event(event, true);
}
