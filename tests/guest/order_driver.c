/*
 * A weakly linked driver that records from its constructor, fork handlers, key destructor, exit handlers and
 * destructor, any of which may run before or after the library's own. The variable FAULT names the one that
 * crashes.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/guest/mark.h"

int drive(const char *scenario);

static TraHandle queue;
static pthread_key_t key;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked, is_forking;
static uint64_t next;

/* Under the pid as writer, so that a record in the wrong ring shows. */
static void record(uint64_t count)
{
    mark_submit(queue, (uint64_t)getpid(), next, next + count);
    next += count;
}

static void tear_down(const char *place)
{
    record(1);
    const char *fault = getenv("FAULT");
    if (fault && strcmp(fault, place) == 0)
        raise(SIGSEGV);
}

static void before_fork(void)
{
    sem_post(&is_forking);
    pthread_mutex_lock(&lock);
    UtraceDestroy(mark_create("passing", (TraceAttr){0}));
    record(1);
}

static void in_parent(void)
{
    record(1);
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    record(1);
    UtraceDestroy(queue);
    queue = mark_create("queue", (TraceAttr){0});
    in_parent();
}

/* In every round of destructors that there is. */
static void end_thread(void *value)
{
    record(100);
    pthread_setspecific(key, value);
}

static void at_exit(void)
{
    tear_down("atexit");
}

static void with_status(int status, void *unused)
{
    (void)status, (void)unused;
    tear_down("on_exit");
}

__attribute__((constructor(101))) static void on_load(void)
{
    alarm(60);
    sem_init(&is_locked, 0, 0);
    sem_init(&is_forking, 0, 0);
    CHECK(pthread_atfork(before_fork, in_parent, in_child) == 0 && pthread_key_create(&key, end_thread) == 0);
    CHECK(atexit(at_exit) == 0 && on_exit(with_status, NULL) == 0);
    queue = mark_create("queue", (TraceAttr){0});
    record(1);
}

__attribute__((destructor(101))) static void on_unload(void)
{
    fflush(NULL);
    tear_down("destructor");
}

/* The fork's first handler waits for the lock, so a library that held one of its own by then would hang. */
static void *create_under_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    sem_post(&is_locked);
    sem_wait(&is_forking);
    UtraceDestroy(mark_create("passing", (TraceAttr){0}));
    pthread_mutex_unlock(&lock);
    return unused;
}

static void *work(void *unused)
{
    record(1);
    pthread_setspecific(key, &key);
    return unused;
}

static void finish_fork(pid_t child)
{
    int status;
    record(1);
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int drive(const char *scenario)
{
    pthread_t thread;
    if (strcmp(scenario, "fork") == 0) {
        CHECK(pthread_create(&thread, NULL, create_under_lock, NULL) == 0 && pthread_detach(thread) == 0);
        sem_wait(&is_locked);
        finish_fork(fork());
    } else if (strcmp(scenario, "clone") == 0) {
        finish_fork((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    } else if (strcmp(scenario, "thread") == 0) {
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    return 0;
}
