/* The process's one recording: its object in libutrace, and the uuid of its process track. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_RECORDING_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_RECORDING_H

#include <time.h>

#include "runtime/api/extension.h"

struct recording {
    /* Set by PerfettoTeInit, before any category is on. Only a fork changes them again. */
    struct ut_extension utrace;
    TraHandle handle;
    uint64_t forks;
    unsigned long headers_release; /* UTRACE_PERFETTO_HEADERS */
    bool is_running;

    bool process_is_listed; /* The catalog has the uuid of the process track. */
};

extern struct recording recording __attribute__((visibility("hidden")));

static inline bool recording_is_running(void)
{
    /* Pairs with the store in start(): the other members are set. */
    return __atomic_load_n(&recording.is_running, __ATOMIC_ACQUIRE);
}

static inline bool recording_process_is_listed(void)
{
    /* Pairs with the store in list_process (track_items.c): the catalog has the entry. */
    return __atomic_load_n(&recording.process_is_listed, __ATOMIC_ACQUIRE);
}

uint64_t read_clock_ns(clockid_t clock);

#endif
