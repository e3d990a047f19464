/* The uses of UTRACE_RECORD and UTRACE_PRINTF, each of which describes itself at first use. */
#ifndef UTRACE_RUNTIME_API_SITES_H
#define UTRACE_RUNTIME_API_SITES_H

#include "runtime/api/kinds.h"

/* Null, and the record counts as dropped, if it cannot be described. `types` is null for a format. */
const UtraceKind *ut_site_describe(UtraceSite_ *site, const uint8_t *types) __attribute__((cold));

static inline const UtraceKind *ut_site_known_kind(const UtraceSite_ *site)
{
    /* Pairs with the store in ut_site_describe: the kind is whole. */
    return __atomic_load_n(&site->kind, __ATOMIC_ACQUIRE);
}

static inline const UtraceKind *ut_site_kind(UtraceSite_ *site, const uint8_t *types)
{
    const UtraceKind *kind = ut_site_known_kind(site);
    return kind ? kind : ut_site_describe(site, types);
}

#endif
