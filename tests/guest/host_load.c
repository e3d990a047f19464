/* Hosts that record, start threads or report as fast as they can. */
#include <semaphore.h>
#include <stdlib.h>

#include "tests/guest/host.h"

enum {
    THREADS_MAX = 1024,
    BUSY_WRITERS = 2,
    BUSY_RECORDS_KEPT = 50,
};

static TraHandle object;
static TraEventHandle event;
static uint64_t rounds;
static pthread_barrier_t barrier;
static uint64_t *progress;

/* Writer 0's records take the inlined path; writer 1 pads its own, which then take the general one. */
static _Noreturn void *write_for_ever(void *argument)
{
    const uintptr_t writer = (uintptr_t)argument;
    struct {
        struct mark mark;
        uint8_t padding[192];
    } record = {0};
    for (uint64_t number = 0;; number++) {
        record.mark = mark_make(writer, number);
        CHECK(UtraceSubmit(object, &record, writer == 0 ? sizeof record.mark : sizeof record) == 0);
        /* Pairs with the test, which reads the file once the process is dead: the record came first. */
        __atomic_store_n(&progress[writer], number + 1, __ATOMIC_RELEASE);
    }
}

/* FILE, which gets each writer's count of completed records. */
static void be_busy(char **arguments)
{
    progress = share_file(arguments[0], BUSY_WRITERS * sizeof *progress);
    dprintf(STDOUT_FILENO, "starting\n");
    object = mark_create("busy", (TraceAttr){.msgNum = BUSY_RECORDS_KEPT, .msgSize = 256});
    start_thread(write_for_ever, 1);
    write_for_ever(NULL);
}

static _Noreturn void *write_one_and_stall(void *unused)
{
    (void)unused;
    mark_submit(object, 1, 0, 1);
    pthread_barrier_wait(&barrier);
    sleep_for_ever();
}

/* RECORDS. Leaves a dump of each kind: event, save, destroy, and exit or, given a second argument, crash. */
static void wrap_beside_stalled_thread(char **arguments)
{
    object = mark_create("queue", (TraceAttr){.exitSave = true});
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread(write_one_and_stall, 0);
    pthread_barrier_wait(&barrier);
    mark_submit(object, 0, 0, number_of(arguments[0]));
    CHECK(UtraceEventReport(event_for("hang", object)) == TRACE_SUCCESS);
    CHECK(UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS);
    if (!arguments[1])
        return;
    UtraceDestroy(object);
    abort();
}

/* RECORDS... Meets the test after each total. */
static void write_and_meet(char **totals)
{
    object = mark_create("queue", (TraceAttr){0});
    for (uint64_t written = 0; *totals; written = number_of(*totals++)) {
        mark_submit(object, 0, written, number_of(*totals));
        meet_test(0);
    }
}

static void *write_own_id(void *number)
{
    mark_submit(object, (uint64_t)thread_id(), (uintptr_t)number, (uintptr_t)number + 1);
    return NULL;
}

/* THREADS... Meets the test after each total. Four live at a time, and each writes its id and number. */
static void churn_threads(char **totals)
{
    object = mark_create("queue", (TraceAttr){0});
    pthread_t threads[4];
    for (uintptr_t number = 0; *totals; totals++) {
        while (number < number_of(*totals)) {
            for (size_t i = 0; i < 4; i++)
                threads[i] = start_thread(write_own_id, number++);
            for (size_t i = 0; i < 4; i++)
                join_thread(threads[i]);
        }
        meet_test(0);
    }
}

static void run_together(uint64_t count, void *(*run)(void *))
{
    pthread_t threads[THREADS_MAX];
    CHECK(count <= THREADS_MAX && pthread_barrier_init(&barrier, NULL, (unsigned)count) == 0);
    for (uintptr_t i = 0; i < count; i++)
        threads[i] = start_thread(run, i);
    for (uintptr_t i = 0; i < count; i++)
        join_thread(threads[i]);
}

static void *write_in_crowd(void *writer)
{
    mark_submit(object, (uintptr_t)writer, 0, rounds);
    pthread_barrier_wait(&barrier);
    return NULL;
}

/* THREADS RECORDS. All live at once. */
static void crowd(char **arguments)
{
    object = mark_create("queue", (TraceAttr){0});
    rounds = number_of(arguments[1]);
    run_together(number_of(arguments[0]), write_in_crowd);
    mark_submit(mark_create("late", (TraceAttr){0}), THREADS_MAX, 0, 1);
}

static void *report_often(void *writer)
{
    pthread_barrier_wait(&barrier);
    for (uint64_t number = 0; number < rounds; number++) {
        mark_submit(object, (uintptr_t)writer, number, number + 1);
        CHECK(UtraceEventReport(event) == TRACE_SUCCESS);
    }
    return NULL;
}

static void report_and_name(TraEventHandle reported)
{
    char path[4096];
    CHECK(UtraceEventReport(reported) == TRACE_SUCCESS && UtraceLastDumpPath(path, sizeof path) == 0);
    dprintf(STDOUT_FILENO, "%s\n", path);
}

/* THREADS REPORTS LIMIT. Prints the paths of the first dump, of another event's in mid-storm, and the last.
 */
static void storm(char **arguments)
{
    object = mark_create("queue", (TraceAttr){.msgNum = 1});
    event = event_for("fault", object);
    CHECK(UtraceEventSetAttr(event, &(TraceEventAttr){.limitedNum = (uint16_t)number_of(arguments[2])}) == 0);
    mark_submit(object, THREADS_MAX, 0, 1);
    report_and_name(event);
    rounds = number_of(arguments[1]) / 2;
    run_together(number_of(arguments[0]), report_often);
    report_and_name(event_for("rare", object));
    run_together(number_of(arguments[0]), report_often);
    report_and_name(event);
}

const struct scenario load_scenarios[] = {
    {"busy", be_busy},
    {"stall", wrap_beside_stalled_thread},
    {"write", write_and_meet},
    {"churn", churn_threads},
    {"crowd", crowd},
    {"storm", storm},
    {NULL, NULL},
};
