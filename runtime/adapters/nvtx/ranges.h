/* NVTX's domains, and the tracks that its marks and ranges go on. */
#ifndef UTRACE_RUNTIME_ADAPTERS_NVTX_RANGES_H
#define UTRACE_RUNTIME_ADAPTERS_NVTX_RANGES_H

#include "runtime/adapters/nvtx/event.h"

struct domain;

/* Call it before the others. Calling it again does nothing. */
void ranges_start(void);

/* Domains of one name are one. Null is the default domain, which is also what is given past the limit. */
const struct domain *domain_named(const char *name);
bool domain_is_enabled(const struct domain *domain);

/* One call of the program's. */
struct call {
    const struct domain *domain;
    const char *name;
    const struct event *event; /* Its arguments, or null. */
    const void *site;
};

/* These return what NVTX's functions of the same names do. */
void range_mark(const struct call *call);
int range_push(const struct call *call);
int range_pop(const struct call *call);
uint64_t range_start(const struct call *call);
void range_end(const struct call *call, uint64_t id);

/* Readers show the name. The thread itself keeps the one that the system has for it. */
void thread_name(uint32_t tid, const char *name);

#endif
