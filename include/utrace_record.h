/* Records in one line. Include utrace.h. Names that end in an underscore serve the macros, and are not API.
 */
#ifndef UTRACE_RECORD_H
#define UTRACE_RECORD_H

#include "utrace_api.h"
#include "utrace_kinds.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The word at handle & mask is the handle if its object is on, and that with bit 63 set if it is off. */
typedef struct UtraceGates_ {
    const uint64_t *table;
    uint64_t mask;
} UtraceGates_;

/* One use of a macro. The library fills in the first two members, and keeps no pointer to it. */
typedef struct UtraceSite_ {
    const UtraceGates_ *gates;
    const UtraceKind *kind;
    const char *name;   /* Or the format. */
    const char *text;   /* The name and the values, as they were written. */
    const char *labels; /* For each value: its show mode as a digit, a name if it was given one, and a NUL. */
    const char *file;
    const char *function;
    uint32_t line;
} UtraceSite_;

typedef struct UtraceString_ {
    const char *bytes;
    size_t length; /* SIZE_MAX: up to its NUL. */
} UtraceString_;

/* `types` has a field type for each label. In `bytes`, each string has two bytes that are not read. */
UTRACE_API bool UtraceSiteIsOn_(TraHandle handle, UtraceSite_ *site);
UTRACE_API void UtraceSiteRecord_(TraHandle handle, UtraceSite_ *site, const void *bytes, uint32_t size,
                                  const uint8_t *types);
UTRACE_API void UtraceSiteRecordStrings_(TraHandle handle, UtraceSite_ *site, const void *bytes,
                                         UtraceString_ *strings, const uint8_t *types);
UTRACE_API void UtraceSitePrintf_(TraHandle handle, UtraceSite_ *site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
