/*
 * Objects, events and struct entries. Every function is thread-safe and declared weak: it is null when the
 * library is absent. Bad arguments give TRACE_INVALID_PARAM, or TRACE_INVALID_HANDLE where a handle is
 * returned, and UtraceLastError() says why. Names hold 1 to 31 bytes.
 */
#ifndef UTRACE_PUB_H
#define UTRACE_PUB_H

#include "atrace_types.h"

/* Saves a jump in every submit. */
#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__)
#define UTRACE_NO_PLT_ __attribute__((noplt))
#else
#define UTRACE_NO_PLT_
#endif

/* Define UTRACE_STRONG to make a missing library a link error. */
#ifdef UTRACE_BUILDING_LIBRARY
#define UTRACE_API TRACE_EXPORT
#elif defined(UTRACE_STRONG)
#define UTRACE_API TRACE_EXPORT UTRACE_NO_PLT_
#else
#define UTRACE_API TRACE_EXPORT UTRACE_NO_PLT_ __attribute__((weak))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A new object. Names may repeat. The layouts in `attr` are copied. */
UTRACE_API TraHandle UtraceCreate(TracerType type, const char *name);
UTRACE_API TraHandle UtraceCreateWithAttr(TracerType type, const char *name, const TraceAttr *attr);

/* The oldest live object of that type and name. Takes no lock. */
UTRACE_API TraHandle UtraceGetHandle(TracerType type, const char *name);

/* Records the bytes, cut to the object's msgSize. Never blocks; async-signal-safe; leaves errno alone. */
UTRACE_API TraStatus UtraceSubmit(TraHandle handle, const void *buffer, uint32_t size);
UTRACE_API TraStatus UtraceSubmitByType(TraHandle handle, uint8_t bufferType, const void *buffer,
                                        uint32_t size);

/* Unbinds the object from its events. Its records stay in the ring file until their memory is needed. */
UTRACE_API void UtraceDestroy(TraHandle handle);

/* Dumps all objects of that type and, with `syncFlag`, waits for the disk. */
UTRACE_API TraStatus UtraceSave(TracerType type, bool syncFlag);

UTRACE_API TraStatus UtraceSetGlobalAttr(const TraceGlobalAttr *attr);

/* An event names a set of objects to dump together. Event names are unique. */
UTRACE_API TraEventHandle UtraceEventCreate(const char *name);
UTRACE_API TraEventHandle UtraceEventGetHandle(const char *name);
UTRACE_API void UtraceEventDestroy(TraEventHandle event);
UTRACE_API TraStatus UtraceEventBindTrace(TraEventHandle event, TraHandle handle);
UTRACE_API TraStatus UtraceEventSetAttr(TraEventHandle event, const TraceEventAttr *attr);

/* As UtraceEventReport, and waits until file and folder have reached the disk. */
UTRACE_API TraStatus UtraceEventReportSync(TraEventHandle event);

/* An entry on the heap, or null. */
UTRACE_API TraceStructEntry *UtraceStructEntryCreate(const char *name);
UTRACE_API void UtraceStructEntryDestroy(TraceStructEntry *entry);

/* Append a field of `length` bytes. A bad field spoils the entry, and the create that uses it says why. */
UTRACE_API void UtraceStructItemFieldSet(TraceStructEntry *entry, const char *name, uint8_t type,
                                         uint8_t mode, uint16_t length);
UTRACE_API void UtraceStructItemArraySet(TraceStructEntry *entry, const char *name, uint8_t type,
                                         uint8_t mode, uint16_t length);

/* Puts the entry in attr->handle[bufferType]. */
UTRACE_API void UtraceStructSetAttr(TraceStructEntry *entry, uint8_t bufferType, TraceAttr *attr);

#ifdef __cplusplus
}
#endif

#endif
