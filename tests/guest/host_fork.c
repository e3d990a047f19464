/* Hosts that fork. A child writes under its pid as writer, so a record in the wrong ring shows. */
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/guest/host.h"

enum {
    CHILD_SECONDS_MAX = 60
};

static TraHandle object;
static TraEventHandle event;

static void record_as_process(void)
{
    mark_submit(object, (uint64_t)getpid(), 0, 10);
}

static pid_t fork_child(void (*live)(void))
{
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(CHILD_SECONDS_MAX);
        live();
        exit(0);
    }
    return child;
}

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static _Noreturn void *keep_writing(void *unused)
{
    (void)unused;
    for (;; sched_yield())
        record_as_process();
}

static _Noreturn void *keep_reporting(void *unused)
{
    (void)unused;
    for (;;)
        CHECK(UtraceEventReport(event) == TRACE_SUCCESS);
}

static _Noreturn void *keep_creating(void *unused)
{
    (void)unused;
    for (;;)
        UtraceDestroy(mark_create("passing", (TraceAttr){0}));
}

static void use_everything(void)
{
    record_as_process();
    mark_submit(mark_create("own", (TraceAttr){.msgNum = 10}), (uint64_t)getpid(), 0, 1);
    CHECK(UtraceEventReport(event) == TRACE_SUCCESS);
}

/* CHILDREN, while other threads write, report and create. */
static void fork_in_traffic(char **arguments)
{
    object = mark_create("queue", (TraceAttr){.msgNum = 10});
    event = event_for("fault", object);
    record_as_process();
    start_thread(keep_writing, 0);
    start_thread(keep_reporting, 0);
    start_thread(keep_creating, 0);
    for (uint64_t i = 0; i < number_of(arguments[0]); i++)
        reap(fork_child(use_everything));
    _exit(0);
}

static void start_afresh(void)
{
    object = mark_create("queue", (TraceAttr){.msgNum = 10});
    record_as_process();
}

static void *start_runtime(void *started)
{
    start_afresh();
    sem_post(started);
    return NULL;
}

/* Forks for as long as another thread is making the process's first calls. */
static void fork_during_start(char **unused)
{
    (void)unused;
    sem_t started;
    sem_init(&started, 0, 0);
    const pthread_t thread = start_thread(start_runtime, (uintptr_t)&started);
    int children = 0;
    do
        fork_child(start_afresh);
    while (++children < 16 && sem_trywait(&started) != 0);
    join_thread(thread);
    for (int status; children > 0; children--)
        CHECK(wait(&status) > 0 && status == 0);
}

static void *record_in_thread(void *barrier)
{
    pthread_barrier_wait(barrier);
    record_as_process();
    return NULL;
}

static void race_for_ring(void)
{
    pthread_t threads[8];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 8);
    for (size_t i = 0; i < 8; i++)
        threads[i] = start_thread(record_in_thread, (uintptr_t)&barrier);
    for (size_t i = 0; i < 8; i++)
        join_thread(threads[i]);
}

/* Eight threads of the child submit its first records at once. */
static void fork_racers(char **unused)
{
    (void)unused;
    start_afresh();
    reap(fork_child(race_for_ring));
}

static void meet_and_record(void)
{
    meet_test(getpid());
    record_as_process();
    meet_test(getpid());
}

/* The child meets the test before and after it first records. */
static void fork_idler(char **unused)
{
    (void)unused;
    start_afresh();
    reap(fork_child(meet_and_record));
}

static void create_while_forking(void)
{
    UtraceDestroy(mark_create("passing", (TraceAttr){0}));
}

/* A driver's own fork handlers, registered before its first call, may use the library. */
static void fork_with_handlers(char **unused)
{
    (void)unused;
    alarm(CHILD_SECONDS_MAX);
    CHECK(pthread_atfork(create_while_forking, create_while_forking, record_as_process) == 0);
    start_afresh();
    reap(fork_child(create_while_forking));
}

const struct scenario fork_scenarios[] = {
    {"fork-in-traffic", fork_in_traffic},
    {"fork-during-start", fork_during_start},
    {"fork-racers", fork_racers},
    {"fork-idler", fork_idler},
    {"fork-with-handlers", fork_with_handlers},
    {NULL, NULL},
};
