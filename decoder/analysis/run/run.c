#include "decoder/analysis/run/run.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/analysis/run/environment.h"
#include "decoder/analysis/run/watcher.h"

/* As shells have them. */
enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128,
};

static _Noreturn void become(char *const *command, struct diag *diag)
{
    execvp(command[0], command);
    const int error = errno;
    diag_error(diag, "%s: cannot run it: %s", command[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static bool asks_to_end(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGQUIT || number == SIGHUP;
}

/* A terminal signals the whole process group, but for its hang-up, which goes to the session's leader. */
static bool has_reached_command(const siginfo_t *info)
{
    return info->si_code == SI_KERNEL && !(info->si_signo == SIGHUP && getsid(0) == getpid());
}

static void take_default_action(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

/* Passes signals on until the command ends, and returns its status. As a container's first process it reaps
 * all. */
static int await_command(pid_t command, pid_t *watcher, const sigset_t *all, const sigset_t *ignored)
{
    for (siginfo_t info;;) {
        const int number = sigwaitinfo(all, &info);
        int status;
        for (pid_t ended; number == SIGCHLD && (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command)
                return status;
            if (ended == *watcher)
                *watcher = -1;
        }
        if (number < 0 || number == SIGCHLD)
            continue;
        if (asks_to_end(number) && !sigismember(ignored, number) && *watcher > 0)
            watcher_tell_signal(*watcher, number);
        if (!has_reached_command(&info) && info.si_pid != getpid())
            kill(command, number);
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
            take_default_action(number);
    }
}

static _Noreturn void end_as(int status)
{
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0); /* A core of this process would replace the command's. */
        signal(WTERMSIG(status), SIG_DFL);
        take_default_action(WTERMSIG(status));
    }
    _exit(WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status));
}

static sigset_t ignored_signals(void)
{
    sigset_t ignored;
    sigemptyset(&ignored);
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&ignored, number);
    }
    return ignored;
}

void run_job(char *const *command, const struct run_options *options, struct diag *diag)
{
    sigset_t all, earlier_mask;
    const sigset_t ignored = ignored_signals();
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &earlier_mask);
    struct evidence evidence;
    const bool has_rings = evidence_open(&evidence, options->folder, diag);
    environment_set(options->folder, NULL, diag);
    const sighandler_t earlier_reaping = signal(SIGCHLD, SIG_DFL);
    pid_t watcher = has_rings ? watcher_start(&evidence, options->hang_ns) : -1;
    const pid_t self = getpid(), child = watcher > 0 ? fork() : -1;
    if (child <= 0) {
        /* What kills this process would have killed the command. */
        if (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != self)
            raise(SIGKILL);
        if (child < 0 && has_rings)
            diag_warning(diag, "cannot start a process, so the job runs unwatched: %s", strerror(errno));
        signal(SIGCHLD, earlier_reaping);
        sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
        become(command, diag);
    }
    /* So that the other end of a pipe sees the command close it. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    const int status = await_command(child, &watcher, &all, &ignored);
    if (watcher > 0)
        watcher_tell_end(watcher, status);
    while (watcher > 0 && waitpid(watcher, NULL, WNOHANG) == 0 && sigwaitinfo(&all, NULL) != SIGINT)
        continue;
    end_as(status);
}
