/* `host crash EARLIER_HANDLER WAY [PLACE]` prints the id of the crashing thread and the forbidden address. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/guest/host.h"

enum {
    PAGE = 64 * 1024,
    REPAIRS = 20,
    HANDLER_STATUS = 42,
    AT_SIGNAL_FRAME_SIZE = 51, /* AT_MINSIGSTKSZ, which older headers lack. */
};

static TraHandle object;
static const char *way;
static volatile char *forbidden;
static volatile sig_atomic_t repairs;
static sigjmp_buf escape;

static bool is(const char *word, const char *expected)
{
    return word && strcmp(word, expected) == 0;
}

static __attribute__((noinline)) int overflow(int depth)
{
    volatile char frame[512];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : overflow(depth + 1) + frame[0];
}

static void *crash(void *writer)
{
    mark_submit(object, (uintptr_t)writer, 0, 10);
    dprintf(STDOUT_FILENO, "%d %lu\n", thread_id(), (uintptr_t)forbidden);
    if (is(way, "abort"))
        abort();
    if (is(way, "overflow"))
        overflow(0);
    if (is(way, "trap"))
        __builtin_trap();
    if (is(way, "null"))
        *(volatile char *)((uintptr_t)forbidden % 8 + 8) = 1;
    if (is(way, "store") || is(way, "bus"))
        *forbidden = 1;
    else
        kill(getpid(), (int)number_of(way));
    return NULL;
}

static void say(const char *line)
{
    CHECK(write(STDERR_FILENO, line, strlen(line)) > 0);
}

static void on_fault_return(int number)
{
    (void)number;
    say("earlier handler\n");
}

static void on_fault_raise(int number)
{
    on_fault_return(number);
    signal(number, SIG_DFL);
    raise(number);
}

static void on_fault_exit(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    CHECK(context && info->si_addr == forbidden);
    CHECK(sigismember(&mask, number) && sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2));
    on_fault_return(number);
    _exit(HANDLER_STATUS);
}

static void on_fault_repair(int number)
{
    if (repairs++ < REPAIRS)
        mprotect((void *)forbidden, PAGE, PROT_READ | PROT_WRITE);
    else
        on_fault_raise(number);
}

static void on_fault_jump(int number)
{
    (void)number;
    siglongjmp(escape, 1);
}

static void install_earlier(const char *kind)
{
    struct sigaction action = {.sa_handler = is(kind, "ignore")   ? SIG_IGN
                                             : is(kind, "raise")  ? on_fault_raise
                                             : is(kind, "repair") ? on_fault_repair
                                             : is(kind, "jump")   ? on_fault_jump
                                             : is(kind, "none")   ? SIG_DFL
                                                                  : on_fault_return};
    if (is(kind, "once"))
        action.sa_flags = (int)SA_RESETHAND;
    if (is(kind, "exit"))
        action = (struct sigaction){.sa_sigaction = on_fault_exit, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGABRT, &action, NULL) == 0);
}

static void prepare(const char *earlier, int file)
{
    install_earlier(earlier);
    forbidden = file < 0 ? mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                         : mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    object = mark_create("queue", (TraceAttr){0});
    if (getenv("HOST_INSTALLS"))
        CHECK(UtraceInstallCrashHandler() == TRACE_SUCCESS && UtraceInstallCrashHandler() == TRACE_SUCCESS);
}

/* As small as the ones that language runtimes give their threads, above a page that catches its overflow. */
static void use_small_signal_stack(void)
{
    char *memory = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory, PAGE, PROT_NONE) == 0);
    const size_t announced = getauxval(AT_SIGNAL_FRAME_SIZE);
    const size_t kernel_frame = announced ? announced : 4096; /* Linux announces it from 5.14 on. */
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + PAGE, .ss_size = kernel_frame + 4096}, NULL) == 0);
}

static void exit_once_dump_begins(void)
{
    const int watch = inotify_init();
    CHECK(mkdir("dumps", 0700) == 0 && inotify_add_watch(watch, "dumps", IN_CREATE) >= 0);
    mark_submit(mark_create("large", (TraceAttr){.msgNum = 65535}), 0, 0, 65535);
    start_thread(crash, 1);
    char events[1024];
    CHECK(read(watch, events, sizeof events) > 0);
    exit(0);
}

static void crash_somewhere(char **arguments)
{
    way = arguments[1];
    const char *place = arguments[2];
    prepare(arguments[0], is(way, "bus") ? open("empty", O_RDWR | O_CREAT, 0600) : -1);
    if (is(place, "small-stack"))
        use_small_signal_stack();
    if (is(place, "beside-exit"))
        exit_once_dump_begins();
    for (uintptr_t writer = 2; is(place, "threads") && writer <= 8; writer++)
        start_thread(crash, writer);
    if (is(place, "thread") || is(place, "threads"))
        join_thread(start_thread(crash, 1));
    else
        crash(NULL);
}

/* EARLIER_HANDLER EXTRA_FAULTS. The handler copes with REPAIRS faults. */
static void survive_faults(char **arguments)
{
    prepare(arguments[0], -1);
    for (volatile uint64_t number = 0; number < REPAIRS + number_of(arguments[1]); number++) {
        mark_submit(object, 0, number, number + 1);
        CHECK(mprotect((void *)forbidden, PAGE, PROT_NONE) == 0);
        if (sigsetjmp(escape, 1) == 0)
            *forbidden = 1;
    }
}

const struct scenario crash_scenarios[] = {
    {"crash", crash_somewhere}, {"survive", survive_faults}, {NULL, NULL}};
