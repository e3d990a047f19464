/* `clumsy ACCIDENT [ARGUMENT]` writes ten marks, and then does what no guest would wish for. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/guest/mark.h"

static TraHandle object;
static const char *argument;
static volatile char *volatile nowhere = (char *)8;
static sigjmp_buf escape;

static bool is(const char *word)
{
    return strcmp(argument, word) == 0;
}

static void save(void)
{
    CHECK(UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS);
}

static void *leak_for_ever(void *unused)
{
    for (;;)
        dup(STDERR_FILENO);
    return unused;
}

static void leak_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    pthread_t thread;
    if (is("greedily"))
        CHECK(pthread_create(&thread, NULL, leak_for_ever, NULL) == 0);
    for (int round = 0; round < 3; round++) {
        while (dup(STDERR_FILENO) >= 0)
            continue;
        if (!is("report"))
            *nowhere = 1;
        CHECK(UtraceSave(TRACER_TYPE_SCHEDULE, true) == TRACE_SUCCESS);
    }
}

static void filter_call(uint32_t call, uint32_t action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof code / sizeof *code, code}) !=
            0)
        _exit(77);
}

/* As systemd's SystemCallFilter=~@resources does, from before the program is loaded. */
static void forbid_memory_policy(void)
{
    const uint32_t calls[] = {SYS_mbind, SYS_move_pages, SYS_get_mempolicy, SYS_set_mempolicy};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        filter_call(calls[i], SECCOMP_RET_KILL_PROCESS);
    execl("/proc/self/exe", "clumsy", "save", NULL);
}

static void trap(void)
{
    if (is("call")) {
        filter_call(SYS_getpgid, SECCOMP_RET_TRAP);
        getpgid(0);
    } else {
#ifdef __x86_64__
        __asm__ volatile("int3");
#else
        __builtin_trap();
#endif
    }
    _exit(CHECK_FAILED);
}

static void on_probe(int number)
{
    (void)number;
    if (is("dies")) {
        mark_submit(object, 1, 0, 10);
        _exit(1);
    }
    siglongjmp(escape, 1);
}

static void probe(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_probe}, NULL);
    CHECK(UtraceInstallCrashHandler() == TRACE_SUCCESS);
    if (sigsetjmp(escape, 1) == 0)
        *nowhere = 1;
    if (is("exits"))
        exit(1);
    mark_submit(object, 0, 10, 20);
    raise(SIGKILL);
}

static void *write_for_ever(void *progress)
{
    for (uint64_t number = 0;; number++) {
        mark_submit(object, 1, number, number + 1);
        __atomic_store_n((uint64_t *)progress, number, __ATOMIC_RELAXED);
    }
    return NULL;
}

static void save_beside_busy_writer(void)
{
    static uint64_t progress;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, write_for_ever, &progress) == 0);
    while (__atomic_load_n(&progress, __ATOMIC_RELAXED) < 10000)
        usleep(100);
    for (int i = 0; i < 9; i++)
        save();
    char answer;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    CHECK(read(STDIN_FILENO, &answer, 1) == 1);
    _exit(0);
}

static void write_more(int number)
{
    (void)number;
    mark_submit(object, 1, 0, 5000);
}

static void *wait_for_signals(void *is_ready)
{
    mark_submit(object, 2, 0, 10);
    __atomic_store_n((bool *)is_ready, true, __ATOMIC_RELAXED);
    for (;;)
        pause();
    return NULL;
}

/* SIGUSR1 makes the second thread wrap its lane. */
static void await_flood(void)
{
    static bool is_ready;
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = write_more, .sa_flags = SA_RESTART}, NULL);
    CHECK(pthread_create(&thread, NULL, wait_for_signals, &is_ready) == 0);
    sigset_t flood;
    sigemptyset(&flood);
    sigaddset(&flood, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &flood, NULL);
    while (!__atomic_load_n(&is_ready, __ATOMIC_RELAXED))
        usleep(100);
    /* The first dump's file appears in this folder, and the kernel says so with that signal. */
    const char *dumps = getenv("UTRACE_DIR");
    const int folder = dumps ? open(dumps, O_RDONLY) : -1;
    CHECK(fcntl(folder, F_SETSIG, SIGUSR1) == 0 && fcntl(folder, F_NOTIFY, DN_CREATE | DN_ACCESS) == 0);
    save();
}

/* COUNT of them, with a minus if they are to fail. */
static void run_workers(void)
{
    const long count = strtol(argument, NULL, 10);
    for (long worker = 0; worker < labs(count); worker++) {
        if (fork() == 0) {
            mark_submit(object, (uint64_t)worker + 1, 0, 10);
            if (count < 0)
                exit(1);
            _exit(0);
        }
        wait(NULL);
    }
}

static void save_often(void)
{
    for (int i = 0; i < 20; i++)
        save();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*happen)(void);
    } accidents[] = {{"save", save},
                     {"leak", leak_descriptors},
                     {"confine", forbid_memory_policy},
                     {"trap", trap},
                     {"busy", save_beside_busy_writer},
                     {"workers", run_workers},
                     {"probe", probe},
                     {"flood", await_flood},
                     {"save-often", save_often}};
    argument = argc > 2 ? argv[2] : "";
    object = mark_create("queue", (TraceAttr){0});
    mark_submit(object, 0, 0, 10);
    for (size_t i = 0; argc > 1 && i < sizeof accidents / sizeof *accidents; i++) {
        if (strcmp(accidents[i].name, argv[1]) == 0) {
            accidents[i].happen();
            return 0;
        }
    }
    return CHECK_FAILED;
}
