#include "runtime/process/thread.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dump/crash.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/forks.h"
#include "runtime/process/signals.h"
#include "runtime/ring/lanes.h"

enum {
    WRITERS_MAX = 16384,
    FULL_BINDINGS_SIZE = UT_GATES_MAX * sizeof(struct ut_binding),
};

struct ut_writer ut_no_writer = {.bindings = ut_no_writer.inline_bindings};
_Thread_local struct ut_thread ut_thread = {.writer = &ut_no_writer};

static struct ut_writer *writers;
static uint32_t writers_used;
static uint32_t first_free; /* A hint. */
static struct ut_writer *ending;
static pthread_key_t exit_key;
static bool has_exit_key;

uint32_t ut_thread_id(void)
{
    if (ut_thread.generation != ut_life.generation) {
        ut_thread.tid = ut_gettid() & UT_ORIGIN_TID_MASK;
        /* Pairs with this thread's signal handlers, which must not take an old id for the present one. */
        __atomic_signal_fence(__ATOMIC_RELEASE);
        ut_thread.generation = ut_life.generation;
    }
    return ut_thread.tid;
}

static void clear_bindings(struct ut_writer *writer)
{
    memset(writer->inline_bindings, 0, sizeof writer->inline_bindings);
    writer->binding_mask = UT_INLINE_BINDINGS - 1;
    writer->bindings = writer->inline_bindings;
    writer->bindings_used = 0;
}

static void drop_bindings(struct ut_writer *writer)
{
    struct ut_binding *bindings = writer->bindings;
    clear_bindings(writer);
    if (bindings != writer->inline_bindings)
        munmap(bindings, FULL_BINDINGS_SIZE);
}

static void list_as_ending(struct ut_writer *writer)
{
    writer->next_ending = __atomic_load_n(&ending, __ATOMIC_RELAXED);
    /* Pairs with the exchange in ut_threads_reap, and publishes the writer's id and link. */
    while (!__atomic_compare_exchange_n(&ending, &writer->next_ending, writer, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

static void free_writer(struct ut_writer *writer)
{
    ut_lanes_give_up(writer);
    drop_bindings(writer);
    /* Pairs with the loads in thread_has_exited (reclaim.c) and claim_writer: we are done with both. */
    __atomic_add_fetch(&writer->incarnation, 1, __ATOMIC_RELEASE);
    if (ut_writer_number(writer) < __atomic_load_n(&first_free, __ATOMIC_RELAXED))
        __atomic_store_n(&first_free, ut_writer_number(writer), __ATOMIC_RELAXED);
    ut_lanes_note_release();
}

void ut_threads_reap(void)
{
    if (!__atomic_load_n(&ending, __ATOMIC_RELAXED))
        return;
    /* Pairs with list_as_ending. */
    for (struct ut_writer *writer = __atomic_exchange_n(&ending, NULL, __ATOMIC_ACQUIRE), *next; writer;
         writer = next) {
        next = writer->next_ending;
        /* The kernel's locks order a thread's last stores before the news of its end. */
        if (syscall(SYS_tgkill, ut_life.pid, writer->tid, 0) != 0 && errno == ESRCH)
            free_writer(writer);
        else
            list_as_ending(writer);
    }
}

/* Other keys' destructors and signal handlers may follow, so the thread keeps its lanes until it is gone. */
static void end_thread(void *unused)
{
    (void)unused;
    ut_settle();
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    ut_threads_reap();
    struct ut_writer *writer = ut_thread.writer;
    if (writer != &ut_no_writer && !ut_thread.is_ending) {
        ut_thread.is_ending = true;
        prctl(PR_GET_NAME, writer->name);
        ut_lanes_describe_thread(writer);
        writer->tid = ut_gettid();
        list_as_ending(writer);
    }
    ut_crash_free_stack();
    ut_undisturbed_end(&before);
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
    writers = ut_map_guarded(WRITERS_MAX * sizeof *writers);
    if (!writers || !has_exit_key)
        ut_log(0, "cannot keep track of threads, so they will share lanes");
}

bool ut_thread_watch_exit(void)
{
    return has_exit_key && pthread_setspecific(exit_key, &ut_thread) == 0;
}

static struct ut_writer *claim_writer(void)
{
    const uint32_t start = __atomic_load_n(&first_free, __ATOMIC_RELAXED);
    for (uint32_t step = 0; step < WRITERS_MAX; step++) {
        const uint32_t number = (start + step) % WRITERS_MAX;
        struct ut_writer *writer = &writers[number];
        uint32_t incarnation = __atomic_load_n(&writer->incarnation, __ATOMIC_RELAXED);
        /* Pairs with the increment in free_writer: the last owner has left it. */
        if (incarnation % 2 == 1 ||
            !__atomic_compare_exchange_n(&writer->incarnation, &incarnation, incarnation + 1, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        __atomic_store_n(&first_free, number + 1, __ATOMIC_RELAXED);
        clear_bindings(writer);
        __atomic_store_n(&writer->in_flight, 0, __ATOMIC_RELAXED);
        uint32_t used = __atomic_load_n(&writers_used, __ATOMIC_RELAXED);
        while (used <= number && !__atomic_compare_exchange_n(&writers_used, &used, number + 1, true,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            continue;
        return writer;
    }
    return NULL;
}

struct ut_writer *ut_thread_enrol(void)
{
    ut_threads_reap();
    if (ut_thread.writer != &ut_no_writer)
        return ut_thread.writer;
    struct ut_writer *writer = writers && ut_thread_watch_exit() ? claim_writer() : NULL;
    if (!writer) {
        ut_thread.shares_lanes = true;
        return NULL;
    }
    writer->chores_due = __atomic_load_n(&ut_clock.anchor_due, __ATOMIC_RELAXED);
    writer->name_checks = 0;
    writer->contended_slot = NULL;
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

void ut_threads_hasten_chores(void)
{
    __atomic_store_n(&ut_clock.anchor_due, 0, __ATOMIC_RELAXED);
    for (uint32_t number = 0; number < __atomic_load_n(&writers_used, __ATOMIC_RELAXED); number++)
        __atomic_store_n(&writers[number].chores_due, 0, __ATOMIC_RELAXED);
}

/* Tables of bindings leak: a signal handler may have forked in the middle of a look-up. */
void ut_threads_after_fork(void)
{
    /* Otherwise a new thread is the first to call, and cannot tell which writer is the forking thread's. */
    const bool has_forked = ut_gettid() == ut_life.pid;
    for (uint32_t number = 0; number < writers_used; number++) {
        struct ut_writer *writer = &writers[number];
        if (writer->incarnation % 2 == 0)
            continue;
        if (has_forked && writer != ut_thread.writer)
            writer->incarnation++;
        else
            clear_bindings(writer);
    }
    first_free = 0;
    ending = NULL;
}
