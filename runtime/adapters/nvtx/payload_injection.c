/* The functions of NVTX's payload extension. */
#include "runtime/adapters/nvtx/injection.h"
#include "runtime/adapters/nvtx/payloads.h"

/* The versions of the payload extension whose tables and structs are the ones that we know. */
enum {
    PAYLOAD_VERSION_FIRST = 0x0103,
    PAYLOAD_VERSION_LAST = 0x0104,
};

static struct event *from_payloads(struct event *event, const struct domain *domain,
                                   const nvtxPayloadData_t *payloads, size_t count)
{
    event_start(event);
    if (domain_is_enabled(domain))
        event_add_payloads(event, domain, payloads, count);
    return event;
}

static void mark_payloads(const struct domain *domain, const nvtxPayloadData_t *payloads, size_t count)
{
    struct event event;
    range_mark(CALL_WITH(domain, from_payloads(&event, domain, payloads, count)));
}

static int push_payloads(const struct domain *domain, const nvtxPayloadData_t *payloads, size_t count)
{
    struct event event;
    return range_push(CALL_WITH(domain, from_payloads(&event, domain, payloads, count)));
}

static int pop_payloads(const struct domain *domain, const nvtxPayloadData_t *payloads, size_t count)
{
    struct event event;
    return range_pop(CALL_WITH(domain, from_payloads(&event, domain, payloads, count)));
}

static nvtxRangeId_t start_payloads(const struct domain *domain, const nvtxPayloadData_t *payloads,
                                    size_t count)
{
    struct event event;
    return range_start(CALL_WITH(domain, from_payloads(&event, domain, payloads, count)));
}

static void end_payloads(const struct domain *domain, nvtxRangeId_t id, const nvtxPayloadData_t *payloads,
                         size_t count)
{
    struct event event;
    range_end(CALL_WITH(domain, from_payloads(&event, domain, payloads, count)), id);
}

static const NvtxFunctionPointer payload_functions[] = {
    SLOT(NVTX3EXT_CBID_nvtxPayloadSchemaRegister, payload_schema_register),
    SLOT(NVTX3EXT_CBID_nvtxPayloadEnumRegister, payload_enum_register),
    SLOT(NVTX3EXT_CBID_nvtxMarkPayload, mark_payloads),
    SLOT(NVTX3EXT_CBID_nvtxRangePushPayload, push_payloads),
    SLOT(NVTX3EXT_CBID_nvtxRangePopPayload, pop_payloads),
    SLOT(NVTX3EXT_CBID_nvtxRangeStartPayload, start_payloads),
    SLOT(NVTX3EXT_CBID_nvtxRangeEndPayload, end_payloads),
    SLOT(NVTX3EXT_CBID_nvtxDomainIsEnabled, domain_is_enabled),
};

TRACE_EXPORT int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module)
{
    if (module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->compatId < PAYLOAD_VERSION_FIRST ||
        module->compatId > PAYLOAD_VERSION_LAST || module->segmentsCount == 0)
        return 0;
    ranges_start();
    for (size_t id = 0; id < COUNT_OF(payload_functions) && id < module->segments->slotCount; id++)
        module->segments->functionSlots[id] = (intptr_t)payload_functions[id];
    return 1;
}
