/* Categories: which of them record, and the callbacks that hear of changes. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_CATEGORIES_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_CATEGORIES_H

#include "utrace_perfetto.h"

struct PerfettoTeCategoryImpl {
    uint32_t name_id; /* In the catalog, or 0 if that was busy or full. */
    const char *name; /* Or null. */
    bool *enabled;
    uint64_t iid;
    bool own_flag; /* For when the ring has no flag left. It cannot be switched later. */

    /* Guarded by the lock of the watch list. */
    PerfettoTeCategoryImplCallback callback;
    void *argument;
    bool announced; /* What the callback last heard. */
    struct PerfettoTeCategoryImpl *next_watched;
};

/* For a dynamic category: whether the rules now in force select the name. Null counts as "". */
bool category_is_selected(const char *name);

/* The child has no watching thread, and may have inherited its lock. */
void categories_after_fork(void);

#endif
