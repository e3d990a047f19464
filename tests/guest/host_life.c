/* `host do STEP...`: a process's life, told step by step. Each thread writes ten marks, as writer 1, 2, ...
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/guest/held_locks.h"
#include "tests/guest/host.h"

enum {
    MARKS = 10
};

static TraHandle object;
static TraEventHandle event;
static uint64_t next_number;

static void create(const char *name)
{
    object = mark_create(name, (TraceAttr){.exitSave = strncmp(name, "saved", 5) == 0});
    event = event_for(name, object);
}

static void record(void)
{
    errno = EXDEV;
    mark_submit(object, 0, next_number, next_number + MARKS);
    CHECK(errno == EXDEV);
    next_number += MARKS;
}

static void *record_in_thread(void *writer)
{
    mark_submit(object, (uintptr_t)writer, 0, MARKS);
    return NULL;
}

static void run_thread(void)
{
    static uintptr_t writers;
    join_thread(start_thread(record_in_thread, ++writers));
}

static void report(void)
{
    CHECK(UtraceEventReport(event) == TRACE_SUCCESS);
}

static void fail_to_report(void)
{
    CHECK(UtraceEventReportSync(event) == TRACE_FAILURE);
    dprintf(STDOUT_FILENO, "%s\n", UtraceLastError());
}

static void destroy(void)
{
    UtraceDestroy(object);
}

static void meet(void)
{
    meet_test(getpid());
}

static void die(void)
{
    kill(getpid(), SIGKILL);
}

static void record_at_exit(void)
{
    atexit(record);
}

static void abort_at_exit(void)
{
    atexit(abort);
}

static void end_main_thread(void)
{
    pthread_exit(NULL);
}

static void close_descriptors(void)
{
    for (int fd = 0; fd < 256; fd++)
        close(fd);
}

static void print_to_stdio(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dprintf(fd, "text that must not reach a ring file\n");
}

/* The child takes the remaining steps, and the parent exits as it does. */
static void go_on_in_child(void)
{
    const pid_t child = fork();
    int status;
    if (child != 0) {
        CHECK(waitpid(child, &status, 0) == child);
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
}

static void exit_with(const char *status)
{
    exit((int)number_of(status));
}

static void exit_at_once_with(const char *status)
{
    _exit((int)number_of(status));
}

static void become(const char *user)
{
    CHECK(setuid((uid_t)number_of(user)) == 0);
}

static void change_folder(const char *path)
{
    CHECK(chdir(path) == 0);
}

static void run_shell(const char *command)
{
    CHECK(execl("/bin/sh", "sh", "-c", command, NULL) == 0);
}

/* Refuses a system call from now on, as a container does; with `argument`, only for that third argument. */
static void refuse(uint32_t call, uint32_t argument, uint32_t error)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, argument, 0, argument != 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        _exit(77);
}

static void refuse_numa(const char *error)
{
    const uint32_t calls[] = {SYS_mbind, SYS_move_pages, SYS_get_mempolicy, SYS_set_mempolicy};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        refuse(calls[i], 0, (uint32_t)number_of(error));
}

static void refuse_populate(void)
{
    const uint32_t populate_write = 23;
    refuse(SYS_madvise, populate_write, EINVAL);
}

static void refuse_memfd(void)
{
    refuse(SYS_memfd_create, 0, ENOSYS);
}

static const struct step {
    const char *name;
    void (*take)(void);
    void (*take_with)(const char *argument);
} steps[] = {
    {"create", NULL, create},
    {"record", record, NULL},
    {"thread", run_thread, NULL},
    {"report", report, NULL},
    {"fail-to-report", fail_to_report, NULL},
    {"destroy", destroy, NULL},
    {"meet", meet, NULL},
    {"kill", die, NULL},
    {"abort", abort, NULL},
    {"record-at-exit", record_at_exit, NULL},
    {"abort-at-exit", abort_at_exit, NULL},
    {"pthread_exit", end_main_thread, NULL},
    {"close-all", close_descriptors, NULL},
    {"print", print_to_stdio, NULL},
    {"fork", go_on_in_child, NULL},
    {"exit", NULL, exit_with},
    {"_exit", NULL, exit_at_once_with},
    {"setuid", NULL, become},
    {"chdir", NULL, change_folder},
    {"exec", NULL, run_shell},
    {"hold-locks", hold_all_locks, NULL},
    {"hold-module-list", hold_module_list, NULL},
    {"refuse-numa", NULL, refuse_numa},
    {"refuse-populate", refuse_populate, NULL},
    {"refuse-memfd", refuse_memfd, NULL},
};

static void take_steps(char **words)
{
    for (; *words; words++) {
        const struct step *step = steps;
        while (strcmp(step->name, *words) != 0)
            CHECK(++step < steps + sizeof steps / sizeof *steps);
        if (step->take)
            step->take();
        else
            step->take_with(*++words);
    }
}

const struct scenario life_scenarios[] = {{"do", take_steps}, {NULL, NULL}};
