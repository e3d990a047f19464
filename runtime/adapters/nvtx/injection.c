/*
 * libutrace-nvtx.so. Each copy of NVTX in a process loads the library that NVTX_INJECTION64_PATH names, and
 * hands it tables of functions to fill. A domain's handle is a `struct domain`, and a registered string's is
 * its text.
 */
#include "runtime/adapters/nvtx/injection.h"
#include "config.h"
#include "runtime/adapters/nvtx/registry.h"

#ifdef HAVE_NVTX_PAYLOADS
#include "runtime/adapters/nvtx/payloads.h"
#endif

static struct event *from_wide(struct event *event, const wchar_t *message)
{
    event_start(event);
    event->name = event_wide_text(event, message);
    return event;
}

static void add_payload(struct event *event, const struct domain *domain,
                        const nvtxEventAttributes_t *attributes)
{
    switch (attributes->payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
        event_add_unsigned(event, "payload", attributes->payload.ullValue);
        break;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        event_add_unsigned(event, "payload", attributes->payload.uiValue);
        break;
    case NVTX_PAYLOAD_TYPE_INT64:
        event_add_signed(event, "payload", attributes->payload.llValue);
        break;
    case NVTX_PAYLOAD_TYPE_INT32:
        event_add_signed(event, "payload", attributes->payload.iValue);
        break;
    case NVTX_PAYLOAD_TYPE_DOUBLE:
        event_add_real(event, "payload", attributes->payload.dValue);
        break;
    case NVTX_PAYLOAD_TYPE_FLOAT:
        event_add_real(event, "payload", attributes->payload.fValue);
        break;
#ifdef HAVE_NVTX_PAYLOADS
    case NVTX_PAYLOAD_TYPE_EXT:
        event_add_payloads(event, domain, (const nvtxPayloadData_t *)attributes->payload.ullValue,
                           (uint32_t)attributes->reserved0);
        break;
#endif
    default:
        (void)domain;
        event->is_trimmed |= attributes->payloadType != NVTX_PAYLOAD_UNKNOWN;
    }
}

static struct event *from_attributes(struct event *event, const struct domain *domain,
                                     const nvtxEventAttributes_t *attributes)
{
    event_start(event);
    if (!attributes || !domain_is_enabled(domain))
        return event;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII ||
        attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        event->name = attributes->message.ascii;
    else if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        event->name = event_wide_text(event, attributes->message.unicode);
    if (attributes->category != 0) {
        const char *name =
            registry_find((struct registry_key){REGISTRY_CATEGORY, domain, attributes->category});
        event_add_string(event, "nvtx_category",
                         name ? name : event_format(event, "%u", attributes->category));
    }
    add_payload(event, domain, attributes);
    return event;
}

/* NVTX has four spellings of each of mark, start and push. `keyword` is `return`, or nothing for a void. */
#define DEFINE_SPELLINGS(type, keyword, action)                                                              \
    static type action##_ascii(const char *message)                                                          \
    {                                                                                                        \
        keyword range_##action(CALL(NULL, message, NULL));                                                   \
    }                                                                                                        \
    static type action##_wide(const wchar_t *message)                                                        \
    {                                                                                                        \
        struct event event;                                                                                  \
        keyword range_##action(CALL_WITH(NULL, from_wide(&event, message)));                                 \
    }                                                                                                        \
    static type action##_attributes(const nvtxEventAttributes_t *attributes)                                 \
    {                                                                                                        \
        struct event event;                                                                                  \
        keyword range_##action(CALL_WITH(NULL, from_attributes(&event, NULL, attributes)));                  \
    }                                                                                                        \
    static type action##_in_domain(const struct domain *domain, const nvtxEventAttributes_t *attributes)     \
    {                                                                                                        \
        struct event event;                                                                                  \
        keyword range_##action(CALL_WITH(domain, from_attributes(&event, domain, attributes)));              \
    }

DEFINE_SPELLINGS(void, , mark)
DEFINE_SPELLINGS(nvtxRangeId_t, return, start)
DEFINE_SPELLINGS(int, return, push)

static int pop(void)
{
    return range_pop(CALL(NULL, NULL, NULL));
}

static int pop_in_domain(const struct domain *domain)
{
    return range_pop(CALL(domain, NULL, NULL));
}

static void end(nvtxRangeId_t id)
{
    range_end(CALL(NULL, NULL, NULL), id);
}

static void end_in_domain(const struct domain *domain, nvtxRangeId_t id)
{
    range_end(CALL(domain, NULL, NULL), id);
}

static void name_domain_category(const struct domain *domain, uint32_t category, const char *name)
{
    registry_put((struct registry_key){REGISTRY_CATEGORY, domain, category}, registry_string(name));
}

static void name_domain_category_wide(const struct domain *domain, uint32_t category, const wchar_t *name)
{
    struct event event;
    name_domain_category(domain, category, from_wide(&event, name)->name);
}

static void name_category(uint32_t category, const char *name)
{
    name_domain_category(NULL, category, name);
}

static void name_category_wide(uint32_t category, const wchar_t *name)
{
    name_domain_category_wide(NULL, category, name);
}

static void name_thread_wide(uint32_t tid, const wchar_t *name)
{
    struct event event;
    thread_name(tid, from_wide(&event, name)->name);
}

static const char *register_string(const struct domain *domain, const char *string)
{
    (void)domain;
    return registry_string(string);
}

static const char *register_string_wide(const struct domain *domain, const wchar_t *string)
{
    struct event event;
    return register_string(domain, from_wide(&event, string)->name);
}

static const struct domain *create_domain_wide(const wchar_t *name)
{
    struct event event;
    return domain_named(from_wide(&event, name)->name);
}

/* NVTX makes the functions that are left out do nothing. */
static const NvtxFunctionPointer core_functions[] = {
    SLOT(NVTX_CBID_CORE_MarkEx, mark_attributes),
    SLOT(NVTX_CBID_CORE_MarkA, mark_ascii),
    SLOT(NVTX_CBID_CORE_MarkW, mark_wide),
    SLOT(NVTX_CBID_CORE_RangeStartEx, start_attributes),
    SLOT(NVTX_CBID_CORE_RangeStartA, start_ascii),
    SLOT(NVTX_CBID_CORE_RangeStartW, start_wide),
    SLOT(NVTX_CBID_CORE_RangeEnd, end),
    SLOT(NVTX_CBID_CORE_RangePushEx, push_attributes),
    SLOT(NVTX_CBID_CORE_RangePushA, push_ascii),
    SLOT(NVTX_CBID_CORE_RangePushW, push_wide),
    SLOT(NVTX_CBID_CORE_RangePop, pop),
    SLOT(NVTX_CBID_CORE_NameCategoryA, name_category),
    SLOT(NVTX_CBID_CORE_NameCategoryW, name_category_wide),
    SLOT(NVTX_CBID_CORE_NameOsThreadA, thread_name),
    SLOT(NVTX_CBID_CORE_NameOsThreadW, name_thread_wide),
};

static const NvtxFunctionPointer domain_functions[] = {
    SLOT(NVTX_CBID_CORE2_DomainMarkEx, mark_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangeStartEx, start_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangeEnd, end_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangePop, pop_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainNameCategoryA, name_domain_category),
    SLOT(NVTX_CBID_CORE2_DomainNameCategoryW, name_domain_category_wide),
    SLOT(NVTX_CBID_CORE2_DomainRegisterStringA, register_string),
    SLOT(NVTX_CBID_CORE2_DomainRegisterStringW, register_string_wide),
    SLOT(NVTX_CBID_CORE2_DomainCreateA, domain_named),
    SLOT(NVTX_CBID_CORE2_DomainCreateW, create_domain_wide),
};

/* An older NVTX has shorter tables, or lacks a module. A table ends in null. */
static void fill(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                 const NvtxFunctionPointer *functions, size_t count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || !table)
        return;
    for (size_t id = 1; id < count && id <= size && table[id]; id++)
        if (functions[id])
            *table[id] = functions[id];
}

TRACE_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    ranges_start();
    fill(callbacks, NVTX_CB_MODULE_CORE, core_functions, COUNT_OF(core_functions));
    fill(callbacks, NVTX_CB_MODULE_CORE2, domain_functions, COUNT_OF(domain_functions));
    return 1;
}
