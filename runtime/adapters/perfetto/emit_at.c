/* Track events from languages whose call sites are text. */
#include <string.h>

#include "runtime/api/extension.h"

/* For the Python package. The call site is that of `site`, a kind from UtraceDescribe, which may be null. */
TRACE_EXPORT void UtraceEmitAt(const UtraceKind *site, struct PerfettoTeCategoryImpl *category, int32_t type,
                               const char *name, struct PerfettoTeHlExtra *const *extras)
{
    /* A kind begins with its key, which stands for the caller in a record. */
    const void *key = NULL;
    if (site)
        memcpy(&key, site, sizeof key);
    UtraceTrackEventFrom(category, type, name, extras, key);
}
