/* `host injected PART FILE WRITER` lets the test attach strace to one thread, just before that part. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/guest/host.h"
#include "tests/guest/outcome.h"

static struct outcome outcome;
static pid_t test;

static void await_strace(void)
{
    prctl(PR_SET_PTRACER, test); /* Where Yama allows only ancestors to trace. */
    meet_test(thread_id());
}

static void *record_and_report(void *writer)
{
    await_strace();
    outcome_record_and_report(&outcome, (uintptr_t)writer);
    return NULL;
}

static void play_part(char **arguments)
{
    const char *part = arguments[0];
    const uintptr_t writer = number_of(arguments[2]);
    test = getppid();
    outcome.text = share_file(arguments[1], OUTCOME_SIZE);
    if (strcmp(part, "start") == 0)
        await_strace();
    outcome_create(&outcome);
    outcome_note(&outcome, "handler", UtraceInstallCrashHandler() == TRACE_SUCCESS);
    if (strcmp(part, "thread") == 0) {
        join_thread(start_thread(record_and_report, writer));
    } else if (strcmp(part, "child") == 0) {
        int status = 0;
        if (fork() == 0)
            record_and_report((void *)writer);
        else
            _exit(wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : CHECK_FAILED);
    } else {
        outcome_record_and_report(&outcome, writer);
    }
    if (strcmp(part, "crash") == 0 || strcmp(part, "exit") == 0)
        await_strace();
    if (strcmp(part, "crash") == 0)
        abort();
    exit(strcmp(part, "exit") == 0 ? 0 : 1);
}

const struct scenario injected_scenarios[] = {{"injected", play_part}, {NULL, NULL}};
