#include "runtime/process/thread.h"

#include <pthread.h>
#include <sys/mman.h>

#include "runtime/dump/crash.h"
#include "runtime/process/errors.h"
#include "runtime/ring/lanes.h"
#include "runtime/system/sys.h"

enum {
    WRITERS_MAX = 16384,
    FULL_BINDINGS_SIZE = UT_GATES_MAX * sizeof(struct ut_binding),
};

struct ut_writer ut_no_writer = {.bindings = ut_no_writer.inline_bindings};
_Thread_local struct ut_thread ut_thread = {.writer = &ut_no_writer};

static struct ut_writer *writers;
static uint32_t writers_used;
static pthread_key_t exit_key;
static bool has_exit_key;

uint32_t ut_thread_id(void)
{
    if (ut_thread.tid == 0)
        ut_thread.tid = ut_gettid() & UT_ORIGIN_TID_MASK;
    return ut_thread.tid;
}

static void drop_bindings(struct ut_writer *writer)
{
    if (writer->bindings && writer->bindings != writer->inline_bindings)
        munmap(writer->bindings, FULL_BINDINGS_SIZE);
    writer->bindings = NULL;
}

static void end_thread(void *unused)
{
    (void)unused;
    struct ut_writer *writer = ut_thread.writer;
    /* What later destructors and signal handlers submit goes to the shared lanes. */
    ut_thread.shares_lanes = true;
    ut_thread.writer = &ut_no_writer;
    /* Pairs with this thread's signal handlers, which must see the two stores above. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (writer != &ut_no_writer) {
        ut_lanes_close(writer);
        drop_bindings(writer);
        /* Pairs with the loads in thread_has_exited (reclaim.c) and claim_writer: this thread's writes are
         * done. */
        __atomic_add_fetch(&writer->incarnation, 1, __ATOMIC_RELEASE);
        ut_lanes_note_release();
    }
    ut_crash_free_stack();
}

/* Early, since glibc's pthread_setspecific allocates for keys after the first 32. */
__attribute__((constructor(101))) static void create_exit_key(void)
{
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

void ut_threads_start(void)
{
    create_exit_key();
    writers = ut_map(WRITERS_MAX * sizeof *writers);
    if (!writers || !has_exit_key)
        ut_log(0, "cannot keep track of threads, so they will share lanes");
}

bool ut_thread_watch_exit(void)
{
    return has_exit_key && pthread_setspecific(exit_key, &ut_thread) == 0;
}

static struct ut_writer *claim_writer(void)
{
    for (uint32_t number = 0; number < WRITERS_MAX; number++) {
        struct ut_writer *writer = &writers[number];
        uint32_t incarnation = __atomic_load_n(&writer->incarnation, __ATOMIC_RELAXED);
        /* Pairs with the increment in end_thread: the last owner has left it. */
        if (incarnation % 2 == 1 ||
            !__atomic_compare_exchange_n(&writer->incarnation, &incarnation, incarnation + 1, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        uint32_t used = __atomic_load_n(&writers_used, __ATOMIC_RELAXED);
        while (used <= number && !__atomic_compare_exchange_n(&writers_used, &used, number + 1, true,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
        memset(writer->inline_bindings, 0, sizeof writer->inline_bindings);
        __atomic_store_n(&writer->in_flight, 0, __ATOMIC_RELAXED);
        writer->bindings = writer->inline_bindings;
        writer->binding_mask = UT_INLINE_BINDINGS - 1;
        writer->bindings_used = 0;
        return writer;
    }
    return NULL;
}

struct ut_writer *ut_thread_enrol(void)
{
    if (ut_thread.writer != &ut_no_writer)
        return ut_thread.writer;
    struct ut_writer *writer =
        writers && !ut_thread.shares_lanes && ut_thread_watch_exit() ? claim_writer() : NULL;
    if (!writer) {
        ut_thread.shares_lanes = true;
        return NULL;
    }
    ut_crash_give_stack();
    return ut_thread.writer = writer;
}

struct ut_binding *ut_writer_binding(struct ut_writer *writer, uint32_t index)
{
    if (index > writer->binding_mask) {
        struct ut_binding *full = ut_map(FULL_BINDINGS_SIZE);
        if (!full)
            return NULL;
        writer->bindings = memcpy(full, writer->inline_bindings, sizeof writer->inline_bindings);
        writer->binding_mask = UT_GATES_MAX - 1;
    }
    if (index >= writer->bindings_used)
        writer->bindings_used = index + 1;
    return &writer->bindings[index];
}

uint32_t ut_writer_number(const struct ut_writer *writer)
{
    return (uint32_t)(writer - writers);
}

const struct ut_writer *ut_writer_at(uint32_t number)
{
    return number < __atomic_load_n(&writers_used, __ATOMIC_RELAXED) ? &writers[number] : NULL;
}

void ut_threads_after_fork(void)
{
    for (uint32_t number = 0; number < writers_used; number++) {
        if (writers[number].incarnation % 2 == 1)
            writers[number].incarnation++;
        /* The others' tables leak: a thread may have been caught between unmapping its own and saying so. */
        if (&writers[number] == ut_thread.writer)
            drop_bindings(&writers[number]);
    }
    ut_thread.writer = &ut_no_writer;
    ut_thread.tid = 0;
}
