/* What the adapters need beyond the public API. Private to libraries that are installed together. */
#ifndef UTRACE_RUNTIME_API_EXTENSION_H
#define UTRACE_RUNTIME_API_EXTENSION_H

#include "schema/catalog_format.h"
#include "utrace.h"

enum {
    UT_EXTENSION_VERSION = 1
};

struct ut_extension {
    /* An object of UT_ENCODING_TRACK_EVENT, which the name rules leave alone. Call it before the others. */
    TraHandle (*create)(TracerType type, const char *name, const TraceAttr *attr, enum ut_encoding encoding);

    /* Up to UT_SPANNING_MAX bytes, which the object's msgNum slots should hold. */
    TraStatus (*submit)(TraHandle handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                        const void *call_site);

    /* A new catalog entry's id, which outlasts fork; 0 if the catalog is busy or at its cap. Never waits. */
    uint32_t (*offer)(enum ut_entry_kind kind, const void *body, uint32_t size);

    /* The id of an equal entry, else of a new one; 0 only for want of memory. May wait. */
    uint32_t (*intern)(enum ut_entry_kind kind, const void *body, uint32_t size);

    /* The flag of the categories of that name, at an address that outlasts fork; null past 4,096 names. */
    const uint8_t *(*category_flag)(const char *name);

    /* Changes whenever the rules do. */
    uint64_t (*rules_version)(void);
    bool (*rules_allow)(const char *name);

    void (*count_trimmed)(void);

    /* Dumps all objects. */
    TraStatus (*trigger)(const char *name);
};

/* Null unless `version` is the library's own. */
TRACE_EXPORT const struct ut_extension *UtraceExtension(uint32_t version);

struct PerfettoTeCategoryImpl;
struct PerfettoTeHlExtra;

/* In libutrace-perfetto.so: PerfettoTeHlEmitImpl, for an adapter that credits its own caller. */
TRACE_EXPORT void UtraceTrackEventFrom(struct PerfettoTeCategoryImpl *category, int32_t type,
                                       const char *name, struct PerfettoTeHlExtra *const *extras,
                                       const void *call_site);

#endif
