/* `edges SCENARIO [WORD]`: jumps out of submits, renamed threads, races in a child, and a main thread that
 * leaves. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <utrace_perfetto.h>

#include "tests/guest/mark.h"

static const char *word = "";
static TraHandle object;
static sigjmp_buf back;
static volatile int jumps;
static uint8_t *page;

static bool is(const char *text)
{
    return strcmp(word, text) == 0;
}

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
    return thread;
}

static void handle(int number, void (*handler)(int))
{
    static char stack[128 * 1024];
    if (is("other-stack"))
        CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL) == 0);
}

static void jump_back(int number)
{
    (void)number;
    jumps++;
    siglongjmp(back, 1);
}

static __attribute__((noinline)) void submit_deeply(const void *unreadable)
{
    volatile char depth[32 * 1024];
    depth[0] = 0;
    if (unreadable)
        UtraceSubmit(object, unreadable, sizeof(struct mark));
    else
        mark_submit(object, 0, 0, 5000);
    (void)depth[0];
}

static void jump(void)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (is("shared") && UtraceCreate(TRACER_TYPE_PROGRESS, "filler") > 0)
        continue;
    handle(SIGSEGV, jump_back);
    handle(SIGALRM, jump_back);
    sigsetjmp(back, 1);
    if (jumps < 1200 && is("timer")) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20}, NULL);
        mark_submit(object, 1, 0, UINT64_MAX);
    } else if (jumps < 1200 && is("from-deeper")) {
        submit_deeply(page);
    } else if (jumps < 1200) {
        UtraceSubmit(object, page, sizeof(struct mark));
    }
    if (is("to-deeper"))
        submit_deeply(NULL);
    else
        mark_submit(object, 0, 0, 5000);
}

/* It grows the lane and laps it, and then lets the submit that it interrupted finish. */
static void lap_and_repair(int number)
{
    (void)number;
    mark_submit(object, 1, 0, 3000);
    CHECK(mprotect(page, 1, PROT_READ) == 0);
}

static void interrupt(void)
{
    const struct mark mark = mark_make(2, 0);
    page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memcpy(page, &mark, sizeof mark), 1, PROT_NONE) == 0);
    handle(SIGSEGV, lap_and_repair);
    mark_submit(object, 0, 0, 1);
    CHECK(UtraceSubmit(object, page, sizeof mark) == TRACE_SUCCESS);
    mark_submit(object, 0, 1, 10);
}

static void rename_thread(void)
{
    mark_submit(mark_create("idle", (TraceAttr){0}), 1, 0, 1);
    mark_submit(object, 0, 0, 3000);
    prctl(PR_SET_NAME, "renamed");
    if (is("slowly"))
        usleep(60000);
    mark_submit(object, 0, 3000, is("slowly") ? 3001 : 4100);
}

/* The library calls these two while it makes a child's ring, so they let the test act at that moment. */
static void (*while_sizing)(void), (*while_adopting)(void);

int ftruncate(int fd, off_t length)
{
    if (while_sizing)
        while_sizing();
    return (int)syscall(SYS_ftruncate, fd, length);
}

void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *place = va_arg(rest, void *);
    va_end(rest);
    if (while_adopting)
        while_adopting();
    return (void *)syscall(SYS_mremap, addr, old_len, new_len, flags, place);
}

static void in_child(void (*live)(void))
{
    int status;
    const pid_t child = fork();
    if (child == 0) {
        live();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static int rings_begun;

static void count_and_linger(void)
{
    __atomic_add_fetch(&rings_begun, 1, __ATOMIC_RELAXED);
    usleep(20000);
}

static void *submit_own_id(void *unused)
{
    mark_submit(object, (uint64_t)syscall(SYS_gettid), 0, 10);
    return unused;
}

static void race_for_ring(void)
{
    pthread_t threads[8];
    while_sizing = count_and_linger;
    for (size_t i = 0; i < 8; i++)
        threads[i] = start(submit_own_id);
    for (size_t i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    CHECK(rings_begun == 1);
}

static void *destroy(void *unused)
{
    UtraceDestroy(object);
    return unused;
}

static void destroy_in_thread(void)
{
    pthread_join(start(destroy), NULL);
}

static void race_with_destroy(void)
{
    *(is("early") ? &while_sizing : &while_adopting) = destroy_in_thread;
    mark_submit(object, 0, 0, 1);
    CHECK(UtraceSubmit(object, "stale", 5) == TRACE_INVALID_PARAM);
}

static void ignore_change(struct PerfettoTeCategoryImpl *category, uint32_t instance, bool enabled,
                          bool global, void *unused)
{
    (void)category, (void)instance, (void)enabled, (void)global, (void)unused;
}

static pthread_t main_thread;

static void *outlive_main(void *unused)
{
    static UtraceCategory gpu = UTRACE_CATEGORY_INIT("gpu");
    pthread_join(main_thread, NULL);
    usleep(20000);
    mark_submit(mark_create("queue", (TraceAttr){0}), 0, 0, 10);
    UtraceCategoryRegister(&gpu);
    PerfettoTeCategoryImplSetCallback(gpu.impl, ignore_change, NULL);
    CHECK(UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    word = argc > 2 ? argv[2] : "";
    if (strcmp(argv[1], "main-leaves") == 0) {
        main_thread = pthread_self();
        start(outlive_main);
        pthread_exit(NULL);
    }
    object = mark_create("queue", (TraceAttr){0});
    if (strcmp(argv[1], "jump") == 0)
        jump();
    else if (strcmp(argv[1], "interrupt") == 0)
        interrupt();
    else if (strcmp(argv[1], "rename") == 0)
        rename_thread();
    else
        in_child(strcmp(argv[1], "racers") == 0 ? race_for_ring : race_with_destroy);
    _exit(0);
}
