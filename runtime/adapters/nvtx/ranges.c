#include "runtime/adapters/nvtx/ranges.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "runtime/adapters/nvtx/registry.h"
#include "runtime/api/extension.h"
#include "schema/track_event_format.h"

/* docs/nvtx.md states these limits. */
enum {
    DOMAINS_MAX = 128,
    REUSED_TRACKS = 1024,
    NAMED_THREADS_MAX = 4096,
};

enum {
    TRACK_BITS = 11,
    UNKNOWN_EXTRA = 0, /* Makes libutrace-perfetto mark the event as trimmed. */
};

struct domain {
    UtraceCategory category;
    uint32_t number;
};

static struct domain default_domain = {UTRACE_CATEGORY_INIT("nvtx"), 0};
static const struct domain *domains[DOMAINS_MAX];

/* The id of the start/end range that is open on each track, or 0. */
static uint64_t open_ranges[REUSED_TRACKS];

static _Thread_local struct thread {
    uint32_t tid;
    int depths[DOMAINS_MAX];
} thread;

static void forget_tid(void)
{
    thread.tid = 0;
}

/* In a library that dlopen loads, each use of `thread` is a call. So this hides where the address is from. */
static struct thread *own_thread(void)
{
    struct thread *self = &thread;
    __asm__("" : "+r"(self));
    return self;
}

static uint32_t tid_of(struct thread *self)
{
    if (self->tid == 0)
        self->tid = (uint32_t)PerfettoGetThreadIdImpl();
    return self->tid;
}

static void start_once(void)
{
    UtraceCategoryRegister(&default_domain.category);
    pthread_atfork(NULL, NULL, forget_tid);
}

void ranges_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}

static struct domain *new_domain(const char *name, uint32_t number)
{
    struct domain *domain = registry_allocate(sizeof *domain);
    if (domain) {
        *domain = (struct domain){UTRACE_CATEGORY_INIT(registry_string(name)), number};
        UtraceCategoryRegister(&domain->category);
    }
    return domain;
}

const struct domain *domain_named(const char *name)
{
    for (uint32_t number = 1; name && number < DOMAINS_MAX; number++) {
        /* The load and a failed exchange pair with the exchange that succeeded: the domain is filled in. */
        const struct domain *domain = __atomic_load_n(&domains[number], __ATOMIC_ACQUIRE);
        if (!domain) {
            const struct domain *made = new_domain(name, number);
            if (!made || __atomic_compare_exchange_n(&domains[number], &domain, made, false, __ATOMIC_ACQ_REL,
                                                     __ATOMIC_ACQUIRE))
                return made;
        }
        if (strcmp(domain->category.descriptor.name, name) == 0)
            return domain;
    }
    return NULL;
}

static const struct domain *or_default(const struct domain *domain)
{
    return domain ? domain : &default_domain;
}

bool domain_is_enabled(const struct domain *domain)
{
    return __atomic_load_n(or_default(domain)->category.enabled, __ATOMIC_RELAXED);
}

static inline __attribute__((always_inline)) void emit(const struct call *call, enum PerfettoTeType type,
                                                       struct PerfettoTeHlExtra *track)
{
    static struct PerfettoTeHlExtra trimmed = {UNKNOWN_EXTRA};
    struct PerfettoTeHlExtra *extras[ARGUMENTS_MAX + 3], **next = extras;
    for (uint32_t index = 0; call->event && index < call->event->argument_count; index++)
        *next++ = (struct PerfettoTeHlExtra *)&call->event->arguments[index];
    if (call->event && call->event->is_trimmed)
        *next++ = &trimmed;
    next[0] = track;
    next[1] = NULL;
    UtraceTrackEventFrom(or_default(call->domain)->category.impl, (int32_t)type, call->name ? call->name : "",
                         extras, call->site);
}

/* Each domain has its own stack of ranges, which need not nest with another's. So each has its own track. */
static inline __attribute__((always_inline)) void emit_on_thread(struct thread *self, const struct call *call,
                                                                 enum PerfettoTeType type)
{
    if (!domain_is_enabled(call->domain))
        return;
    if (call->domain)
        emit(call, type,
             UTRACE_EXTRA_(NamedTrack, NAMED_TRACK, call->domain->category.descriptor.name, 0,
                           perfetto_te_process_track_uuid ^ tid_of(self), false));
    else
        emit(call, type, NULL);
}

void range_mark(const struct call *call)
{
    emit_on_thread(&thread, call, PERFETTO_TE_TYPE_INSTANT);
}

int range_push(const struct call *call)
{
    struct thread *self = own_thread();
    emit_on_thread(self, call, PERFETTO_TE_TYPE_SLICE_BEGIN);
    return self->depths[or_default(call->domain)->number]++;
}

int range_pop(const struct call *call)
{
    struct thread *self = own_thread();
    int *depth = &self->depths[or_default(call->domain)->number];
    if (*depth == 0)
        return -1;
    emit_on_thread(self, call, PERFETTO_TE_TYPE_SLICE_END);
    return --*depth;
}

/* An id is a serial number, then the index of its track. Past the reused ones, a range has a track to itself.
 */
static uint64_t track_of(uint64_t id)
{
    const uint64_t index = id & ((1 << TRACK_BITS) - 1);
    return index < REUSED_TRACKS ? index : id;
}

/* Start/end ranges overlap freely and end on any thread, so each takes the first track that is free. */
uint64_t range_start(const struct call *call)
{
    static uint64_t last_serial;
    uint64_t id = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED) << TRACK_BITS;
    for (size_t index = 0; index < REUSED_TRACKS; index++, id++) {
        uint64_t owner = __atomic_load_n(&open_ranges[index], __ATOMIC_RELAXED);
        /* Pairs with the store in range_end: the track's last end is recorded before this begin. */
        if (owner == 0 && __atomic_compare_exchange_n(&open_ranges[index], &owner, id, false,
                                                      __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            break;
    }
    if (domain_is_enabled(call->domain))
        emit(call, PERFETTO_TE_TYPE_SLICE_BEGIN, UTRACE_ON_TRACK("NVTX ranges", track_of(id)));
    return id;
}

void range_end(const struct call *call, uint64_t id)
{
    const uint64_t track = track_of(id);
    if (id == 0 || (track < REUSED_TRACKS && __atomic_load_n(&open_ranges[track], __ATOMIC_RELAXED) != id))
        return;
    if (domain_is_enabled(call->domain))
        emit(call, PERFETTO_TE_TYPE_SLICE_END, UTRACE_ON_TRACK("NVTX ranges", track));
    /* Pairs with the exchange in range_start. */
    if (track < REUSED_TRACKS)
        __atomic_store_n(&open_ranges[track], 0, __ATOMIC_RELEASE);
}

void thread_name(uint32_t tid, const char *name)
{
    static uint64_t named;
    if (!name || __atomic_fetch_add(&named, 1, __ATOMIC_RELAXED) >= NAMED_THREADS_MAX)
        return;
    char key[32], cut[64];
    /* Programs written to older NVTX manuals pass pthread_self(). */
    snprintf(key, sizeof key, UT_THREAD_NAME_KEY "%u",
             tid == (uint32_t)pthread_self() ? tid_of(&thread) : tid);
    snprintf(cut, sizeof cut, "%s", name);
    UtraceSetIdentity(key, cut);
}
