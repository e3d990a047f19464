/* Event reports, and the TRACE_STRUCT_* macros. With no library present, each macro does nothing. */
#ifndef UTRACE_API_H
#define UTRACE_API_H

#include "atrace_types.h"
#include "utrace_pub.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Writes the bound objects to one dump, which is complete on return. Clears nothing, stops no writer, and is
 * async-signal-safe. A failed write gives TRACE_FAILURE.
 */
UTRACE_API TraStatus UtraceEventReport(TraEventHandle event);

/* Make and free the `list` of an entry that the caller owns. Freeing twice is harmless. */
UTRACE_API void *UtraceStructEntryListInit(void);
UTRACE_API void UtraceStructEntryExit(TraceStructEntry *entry);

/* Names the struct. A longer name is cut to 31 bytes. */
UTRACE_API void UtraceStructEntryName(TraceStructEntry *entry, const char *name);

/* Appends a field of `length` bytes. A bad field spoils the entry, and the create that uses it says why. */
UTRACE_API void UtraceStructItemSet(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode,
                                    uint16_t length);

#ifdef __cplusplus
}
#endif

#ifndef UTRACE_BUILDING_LIBRARY

/* Names that end in an underscore serve the macros, and are not part of the API. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define UTRACE_NULL_ nullptr
#define UTRACE_CAST_(type, value) static_cast<type>(value)
#else
#define UTRACE_NULL_ NULL
#define UTRACE_CAST_(type, value) ((type)(value))
#endif

#ifdef UTRACE_STRONG
#define UTRACE_HAS_(function) true
#else
#define UTRACE_HAS_(function) ((function) != UTRACE_NULL_)
#endif

#define UTRACE_IF_PRESENT_(function, ...)                                                                    \
    do {                                                                                                     \
        if (UTRACE_HAS_(function))                                                                           \
            function(__VA_ARGS__);                                                                           \
    } while (0)

/* A length past 16 bits becomes 0, which spoils the entry, rather than a shorter field. */
static inline uint16_t UtraceLength_(size_t length)
{
    return UTRACE_CAST_(uint16_t, length <= UINT16_MAX ? length : 0);
}

static inline TraceStructEntry *UtraceSetAttr_(TraceStructEntry *entry, size_t bufferType, TraceAttr *attr)
{
    if (bufferType >= TRACE_STRUCT_ENTRY_MAX_NUM || attr == UTRACE_NULL_)
        return UTRACE_NULL_;
    if (UTRACE_HAS_(UtraceStructSetAttr))
        attr->handle[bufferType] = entry;
    return entry;
}

#define UTRACE_ITEM_(en, name, type, mode, length)                                                           \
    UTRACE_IF_PRESENT_(UtraceStructItemSet, &(en), name, type, mode,                                         \
                       UtraceLength_(UTRACE_CAST_(size_t, length)))

#define TRACE_STRUCT_INIT_ENTRY                                                                              \
    {                                                                                                        \
        "", UTRACE_HAS_(UtraceStructEntryListInit) ? UtraceStructEntryListInit() : UTRACE_NULL_              \
    }
#define TRACE_STRUCT_DEFINE_ENTRY(en) TraceStructEntry en = TRACE_STRUCT_INIT_ENTRY
#define TRACE_STRUCT_UNDEFINE_ENTRY(en) UTRACE_IF_PRESENT_(UtraceStructEntryExit, &(en))
#define TRACE_STRUCT_DEFINE_ENTRY_NAME(en, name) UTRACE_IF_PRESENT_(UtraceStructEntryName, &(en), name)

/* Yields &en and stores it in attr->handle[type]; yields null if `type` is 10 or more. */
#define TRACE_STRUCT_SET_ATTR(en, type, attr) UtraceSetAttr_(&(en), UTRACE_CAST_(size_t, type), attr)

/* Single values. `item` is a bare token, which becomes the field's name. */
#define TRACE_STRUCT_DEFINE_FIELD_CHAR(en, item)                                                             \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_CHAR, TRACE_STRUCT_SHOW_MODE_CHAR, 1)
#define TRACE_STRUCT_DEFINE_FIELD_INT8(en, item)                                                             \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_INT8, TRACE_STRUCT_SHOW_MODE_DEC, 1)
#define TRACE_STRUCT_DEFINE_FIELD_INT16(en, item)                                                            \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_INT16, TRACE_STRUCT_SHOW_MODE_DEC, 2)
#define TRACE_STRUCT_DEFINE_FIELD_INT32(en, item)                                                            \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_INT32, TRACE_STRUCT_SHOW_MODE_DEC, 4)
#define TRACE_STRUCT_DEFINE_FIELD_INT64(en, item)                                                            \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_INT64, TRACE_STRUCT_SHOW_MODE_DEC, 8)
#define TRACE_STRUCT_DEFINE_FIELD_UINT8(en, item, mode)                                                      \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_UINT8, mode, 1)
#define TRACE_STRUCT_DEFINE_FIELD_UINT16(en, item, mode)                                                     \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_UINT16, mode, 2)
#define TRACE_STRUCT_DEFINE_FIELD_UINT32(en, item, mode)                                                     \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_UINT32, mode, 4)
#define TRACE_STRUCT_DEFINE_FIELD_UINT64(en, item, mode)                                                     \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_FIELD_TYPE_UINT64, mode, 8)

/* Arrays. `len` counts bytes, not elements. */
#define TRACE_STRUCT_DEFINE_ARRAY_CHAR(en, item, len)                                                        \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_CHAR, TRACE_STRUCT_SHOW_MODE_CHAR, len)
#define TRACE_STRUCT_DEFINE_ARRAY_INT8(en, item, len)                                                        \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_INT8, TRACE_STRUCT_SHOW_MODE_DEC, len)
#define TRACE_STRUCT_DEFINE_ARRAY_INT16(en, item, len)                                                       \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_INT16, TRACE_STRUCT_SHOW_MODE_DEC, len)
#define TRACE_STRUCT_DEFINE_ARRAY_INT32(en, item, len)                                                       \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_INT32, TRACE_STRUCT_SHOW_MODE_DEC, len)
#define TRACE_STRUCT_DEFINE_ARRAY_INT64(en, item, len)                                                       \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_INT64, TRACE_STRUCT_SHOW_MODE_DEC, len)
#define TRACE_STRUCT_DEFINE_ARRAY_UINT8(en, item, mode, len)                                                 \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_UINT8, mode, len)
#define TRACE_STRUCT_DEFINE_ARRAY_UINT16(en, item, mode, len)                                                \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_UINT16, mode, len)
#define TRACE_STRUCT_DEFINE_ARRAY_UINT32(en, item, mode, len)                                                \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_UINT32, mode, len)
#define TRACE_STRUCT_DEFINE_ARRAY_UINT64(en, item, mode, len)                                                \
    UTRACE_ITEM_(en, #item, TRACE_STRUCT_ARRAY_TYPE_UINT64, mode, len)

#endif /* UTRACE_BUILDING_LIBRARY */
#endif
