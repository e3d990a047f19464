#include "runtime/dump/retention.h"

#include <sched.h>

#include "runtime/process/errors.h"
#include "runtime/ring/ring.h"
#include "runtime/system/format.h"
#include "utrace.h"

#define GROUP_BYTES_MAX (UINT64_C(256) << 20) /* For the first dumps, and again for the newest. */

enum {
    FIRST_DUMPS = 64,
    FIRST_OF_A_KIND = 256,
    NEWEST_DUMPS = 64,
};

enum place_state {
    PLACE_EMPTY,
    PLACE_BUSY,
    PLACE_FILLED,
};

struct place {
    uint32_t state;
    struct ut_dump_file file;
};

static struct {
    uint64_t dumps;
    uint64_t first_bytes;
    uint64_t kinds;
    uint64_t next_place;
    uint64_t newest_bytes;
    uint64_t last_version; /* Odd while `last` changes. */
    struct ut_dump_file last;
    struct place newest[NEWEST_DUMPS];
} kept;

/* Of two dumps that end at the same moment, either may count as the last. */
static void note_last(const struct ut_dump_file *file)
{
    uint64_t version = __atomic_load_n(&kept.last_version, __ATOMIC_RELAXED) & ~UINT64_C(1);
    /* Pairs with the store below, and protects `last` from other writers. */
    if (!__atomic_compare_exchange_n(&kept.last_version, &version, version + 1, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        return;
    /* Pairs with the fence in UtraceLastDumpPath, which then sees the odd version. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    kept.last = *file;
    /* Pairs with the first load in UtraceLastDumpPath, and publishes `last`. */
    __atomic_store_n(&kept.last_version, version + 2, __ATOMIC_RELEASE);
}

TraStatus UtraceLastDumpPath(char *path, size_t size)
{
    if (!path || size == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot give the last dump's path: there is no buffer");
    path[0] = '\0';
    for (int tries = 0; tries < 1000; tries++, sched_yield()) {
        /* These pair with note_last's last store and its fence, and protect the copy between them. */
        const uint64_t version = __atomic_load_n(&kept.last_version, __ATOMIC_ACQUIRE);
        const struct ut_dump_file last = kept.last;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (version == 0)
            return ut_fail(TRACE_FAILURE, 0, "this process has written no dump");
        if (version % 2 == 1 || version != __atomic_load_n(&kept.last_version, __ATOMIC_RELAXED))
            continue;
        if (ut_format(path, size, "%s/%s", last.folder->path, last.name))
            return TRACE_SUCCESS;
        path[0] = '\0';
        return ut_fail(TRACE_INVALID_PARAM, 0, "the last dump's path does not fit in %lu bytes", size);
    }
    return ut_fail(TRACE_FAILURE, 0, "the last dump is still being noted");
}

/* Takes the place, and removes the dump in it. False if another thread has it. */
static bool clear_place(struct place *place, struct ut_status *status)
{
    /* Pairs with leave_place, and protects the place's file. */
    const uint32_t state = __atomic_exchange_n(&place->state, PLACE_BUSY, __ATOMIC_ACQUIRE);
    if (state == PLACE_FILLED) {
        ut_dump_remove(&place->file);
        __atomic_sub_fetch(&kept.newest_bytes, place->file.size, __ATOMIC_RELAXED);
        ut_count(&status->removed_dumps);
    }
    return state != PLACE_BUSY;
}

static void leave_place(struct place *place, enum place_state state)
{
    /* Pairs with clear_place. */
    __atomic_store_n(&place->state, state, __ATOMIC_RELEASE);
}

static bool is_among_first(const struct ut_dump_file *file, bool first_of_its_kind)
{
    const bool early = __atomic_fetch_add(&kept.dumps, 1, __ATOMIC_RELAXED) < FIRST_DUMPS;
    if (early && __atomic_fetch_add(&kept.first_bytes, file->size, __ATOMIC_RELAXED) < GROUP_BYTES_MAX)
        return true;
    return first_of_its_kind && __atomic_fetch_add(&kept.kinds, 1, __ATOMIC_RELAXED) < FIRST_OF_A_KIND;
}

void ut_retention_add(const struct ut_dump_file *file, bool first_of_its_kind, struct ut_status *status)
{
    note_last(file);
    if (is_among_first(file, first_of_its_kind))
        return;
    uint64_t number;
    int tries = 0;
    do
        number = __atomic_fetch_add(&kept.next_place, 1, __ATOMIC_RELAXED);
    while (!clear_place(&kept.newest[number % NEWEST_DUMPS], status) && ++tries < NEWEST_DUMPS);
    if (tries == NEWEST_DUMPS)
        return;
    struct place *own = &kept.newest[number % NEWEST_DUMPS];
    own->file = *file;
    __atomic_add_fetch(&kept.newest_bytes, file->size, __ATOMIC_RELAXED);
    for (uint64_t older = number + 1; older < number + NEWEST_DUMPS &&
                                      __atomic_load_n(&kept.newest_bytes, __ATOMIC_RELAXED) > GROUP_BYTES_MAX;
         older++) {
        if (clear_place(&kept.newest[older % NEWEST_DUMPS], status))
            leave_place(&kept.newest[older % NEWEST_DUMPS], PLACE_EMPTY);
    }
    leave_place(own, PLACE_FILLED);
}

void ut_retention_after_fork(void)
{
    if (kept.dumps != 0 || kept.last_version != 0)
        memset(&kept, 0, sizeof kept);
}
