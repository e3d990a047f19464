#include "runtime/api/objects_api.h"

#include "runtime/api/entries.h"
#include "runtime/api/events.h"
#include "runtime/api/extension.h"
#include "runtime/dump/dump_file.h"
#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/objects.h"
#include "runtime/ring/catalog.h"
#include "runtime/ring/extents.h"
#include "runtime/ring/kept.h"
#include "runtime/ring/reclaim.h"
#include "schema/switch_rules.h"

/*
 * Clients refer to the API weakly, which takes nothing out of libutrace.a. utrace.pc asks for UtraceCreate,
 * and this brings in each other file that holds a part of it.
 */
__attribute__((used)) static const void *const rest_of_the_api[] = {
    UtraceSubmit,    UtraceKeep,        UtraceDeclareSpan,
    UtraceClockSync, UtraceSetIdentity, UtraceInstallCrashHandler,
    UtraceExtension, UtraceSubmitKind};

static bool check_type(TracerType type)
{
    if ((unsigned)type >= TRACER_TYPE_MAX)
        ut_fail(TRACE_INVALID_PARAM, 0, "%d is not a tracer type", (int)type);
    return (unsigned)type < TRACER_TYPE_MAX;
}

static bool register_layouts(struct ut_ring *ring, const TraceAttr *attr, struct ut_object_info *info)
{
    uint32_t largest = DEFAULT_ATRACE_MSG_SIZE;
    for (size_t type = 0; type < TRACE_STRUCT_ENTRY_MAX_NUM; type++) {
        uint32_t size = 0;
        if (attr->handle[type] &&
            !ut_entry_register(ring, attr->handle[type], &info->layout_ids[type], &size))
            return false;
        largest = size > largest ? size : largest;
    }
    info->payload_size = attr->msgSize ? attr->msgSize : (uint16_t)ut_payload_bytes(largest, UT_PAYLOAD_MAX);
    return true;
}

TraHandle ut_create(TracerType type, const char *name, const TraceAttr *attr, enum ut_encoding encoding)
{
    struct ut_name checked;
    if (!check_type(type) || !ut_name_parse(&checked, name, "an object"))
        return TRACE_INVALID_HANDLE;
    if (!attr)
        return ut_fail(TRACE_INVALID_HANDLE, 0, "cannot create '%s': the attributes are null", name);
    if (attr->msgSize > UT_PAYLOAD_MAX)
        return ut_fail(TRACE_INVALID_HANDLE, 0, "cannot create '%s': msgSize is %u, and the most is 4096",
                       name, attr->msgSize);
    struct ut_object_info info = {
        .min_records = attr->msgNum ? attr->msgNum : DEFAULT_ATRACE_MSG_NUM,
        .tracer_type = (uint8_t)type,
        .encoding = (uint8_t)encoding,
    };
    memcpy(info.name, checked.text, sizeof info.name);

    ut_start();
    struct ut_ring *ring = ut_ring_ensure();
    if (!ring)
        return TRACE_INVALID_HANDLE;
    /* Outside the mutex: this takes the loader's lock, which a constructor that creates an object holds. */
    ut_catalog_add_modules(ring);
    char rules[UT_RULES_SIZE];
    ut_rules_read(&ring->header->rules, rules);
    const bool enabled = encoding != UT_ENCODING_STRUCT || ut_rules_allow(rules, name);
    ut_lock();
    const uint64_t handle =
        register_layouts(ring, attr, &info) ? ut_object_add(ring, info, attr->exitSave, enabled) : 0;
    ut_unlock();
    return handle != 0 ? (TraHandle)handle : TRACE_INVALID_HANDLE;
}

TraHandle UtraceCreateWithAttr(TracerType type, const char *name, const TraceAttr *attr)
{
    return ut_create(type, name, attr, UT_ENCODING_STRUCT);
}

TraHandle UtraceCreate(TracerType type, const char *name)
{
    return ut_create(type, name, &(TraceAttr){0}, UT_ENCODING_STRUCT);
}

TraHandle UtraceGetHandle(TracerType type, const char *name)
{
    const uint64_t handle =
        (unsigned)type < TRACER_TYPE_MAX && name ? ut_object_find((uint8_t)type, name) : 0;
    if (handle != 0)
        return (TraHandle)handle;
    struct ut_name checked;
    if (check_type(type) && ut_name_parse(&checked, name, "an object"))
        ut_fail(TRACE_INVALID_HANDLE, 0, "no live object of type %d is named '%s'", (int)type, name);
    return TRACE_INVALID_HANDLE;
}

static bool is_of_object(void *handle, const struct ut_lane_info *lane)
{
    return lane->object.handle == *(const uint64_t *)handle;
}

void UtraceDestroy(TraHandle handle)
{
    uint64_t key = (uint64_t)handle;
    ut_lock_tables();
    /* The pin keeps its lanes for the dump. */
    struct ut_object *object = ut_object_pin(key);
    if (object) {
        ut_events_unbind(key);
        ut_object_remove(key);
    }
    ut_unlock();
    if (!object) {
        ut_fail(TRACE_INVALID_PARAM, 0, "cannot destroy: %ld is not the handle of a live object", handle);
        return;
    }
    struct ut_ring *ring = ut_ring_current();
    if (ring && object->exit_save)
        ut_dump(&(struct ut_dump_order){
            .reason = UT_REASON_DESTROY, .name = object->info.name, .select = is_of_object, .context = &key});
    if (ring)
        ut_kept_release_object(ring, key);
    ut_object_unpin(object);
    if (ring && ut_extents_are_scarce(ring))
        ut_reclaim_prepare();
}

TraStatus UtraceSetEnabled(TraHandle handle, bool enabled)
{
    struct ut_ring *ring = ut_object_is_live((uint64_t)handle) ? ut_ring_ensure() : NULL;
    uint64_t *gate = ring ? &ring->gates[ut_handle_index((uint64_t)handle)] : NULL;
    uint64_t seen = gate ? __atomic_load_n(gate, __ATOMIC_RELAXED) : 0;
    while (gate && (seen & ~UT_GATE_OFF) == (uint64_t)handle) {
        if (__atomic_compare_exchange_n(gate, &seen, (uint64_t)handle | (enabled ? 0 : UT_GATE_OFF), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return TRACE_SUCCESS;
    }
    if (ut_object_is_live((uint64_t)handle))
        return TRACE_FAILURE;
    return ut_fail(TRACE_INVALID_PARAM, 0, "cannot switch: %ld is not the handle of a live object", handle);
}

static bool is_of_type(void *type, const struct ut_lane_info *lane)
{
    return lane->object.tracer_type == *(const TracerType *)type;
}

TraStatus UtraceSave(TracerType type, bool syncFlag)
{
    static const char *const names[TRACER_TYPE_MAX] = {"schedule", "progress", "statistics"};
    if (!check_type(type))
        return TRACE_INVALID_PARAM;
    ut_start();
    return ut_dump(&(struct ut_dump_order){.reason = UT_REASON_SAVE,
                                           .name = names[type],
                                           .select = is_of_type,
                                           .context = &type,
                                           .sync = syncFlag});
}
