#include "decoder/analysis/run/watcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/analysis/run/hang.h"
#include "decoder/reader/input/input.h"
#include "decoder/support/columns.h"
#include "runtime/system/sys.h"

#define SECOND_NS INT64_C(1000000000)
#define NEVER INT64_MAX

/* A kill may follow a request to end, and take the rings with it, as when a pod is deleted. */
#define ENDING_PATIENCE_NS (2 * SECOND_NS)

/* The deaths that follow the first within this time are the launcher's work. */
#define TEARDOWN_NS (30 * SECOND_NS)

/* In the -o folder. A node that finds a hang writes new text into it, which makes the other nodes dump too.
 */
#define HANG_NOTICE ".hang"

/* News comes by a queued signal, whose value is a wait status, or a signal's number below zero. */
#define NEWS_SIGNAL SIGRTMIN

enum {
    NOTICE_SIZE = 64,
    REST_PER_WORK = 50, /* Looking takes at most about 2% of a core. */
};

struct watcher {
    struct evidence *evidence;
    int64_t hang_ns;
    int ending_signal;
    int64_t dump_at_ns; /* These three are on the monotonic clock. */
    int64_t look_at_ns;
    int64_t teardown_ends_ns;
    int closings_fd; /* Raises SIGIO when a process lets go of its ring file. */
    bool has_reported;
    int64_t reported_record_ns; /* The newest record at that time. */
    char notice_path[UT_FILE_PATH_SIZE];
    char notice[NOTICE_SIZE];
};

void watcher_tell_signal(pid_t watcher, int number)
{
    sigqueue(watcher, NEWS_SIGNAL, (union sigval){.sival_int = -number});
}

void watcher_tell_end(pid_t watcher, int status)
{
    sigqueue(watcher, NEWS_SIGNAL, (union sigval){.sival_int = status});
}

static bool has_new_notice(struct watcher *watcher)
{
    char notice[NOTICE_SIZE];
    if (ut_read_file(watcher->notice_path, notice, sizeof notice) == 0 ||
        strcmp(notice, watcher->notice) == 0)
        return false;
    memcpy(watcher->notice, notice, sizeof notice);
    return true;
}

static void post_notice(struct watcher *watcher)
{
    struct output output;
    snprintf(watcher->notice, sizeof watcher->notice, "%" PRId64 " %ld\n", ut_clock_ns(CLOCK_REALTIME),
             (long)getpid());
    if (*watcher->notice_path && output_open(&output, watcher->notice_path, watcher->evidence->diag)) {
        output_string(&output, watcher->notice);
        output_close(&output, watcher->evidence->diag);
    }
}

static void report_hang(struct watcher *watcher)
{
    char event[128];
    snprintf(event, sizeof event, "the job has made no progress for %s. It is left running",
             short_duration((uint64_t)watcher->hang_ns).text);
    evidence_dump(watcher->evidence);
    post_notice(watcher);
    evidence_explain(watcher->evidence, event);
}

static void look(struct watcher *watcher)
{
    const int64_t work_started_ns = ut_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct input *input = input_open_path(watcher->evidence->rings, INPUT_RECORDS, &(struct diag){0});
    if (input) {
        const bool is_hung = job_is_hung(input->trace, watcher->hang_ns);
        const int64_t last_ns = job_last_record_ns(input->trace);
        if (is_hung && !watcher->has_reported) {
            report_hang(watcher);
            watcher->reported_record_ns = last_ns;
        }
        /* A job that goes on may hang anew. */
        watcher->has_reported =
            is_hung || (watcher->has_reported && last_ns < watcher->reported_record_ns + SECOND_NS / 1000);
    }
    input_close(input);
    const int64_t work_ns = ut_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - work_started_ns;
    const int64_t rest_ns =
        MAX(MIN(watcher->hang_ns / 4, 5 * SECOND_NS), MIN(REST_PER_WORK * work_ns, watcher->hang_ns));
    watcher->look_at_ns = ut_clock_ns(CLOCK_MONOTONIC) + rest_ns;
}

static int watch_closings(const char *folder)
{
    const int fd = inotify_init1(IN_CLOEXEC);
    inotify_add_watch(fd, folder, IN_CLOSE_WRITE);
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK);
    return fd;
}

static void take_closings(struct watcher *watcher)
{
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t size; (size = read(watcher->closings_fd, events, sizeof events)) > 0;) {
        usleep(1000); /* The kernel tells of a closing just before it drops the owner's lock. */
        for (const char *next = events; next < events + size;) {
            const struct inotify_event *event = (const struct inotify_event *)next;
            const int64_t now_ns = ut_clock_ns(CLOCK_MONOTONIC);
            if (event->len > 0 && watcher->ending_signal == 0 && now_ns >= watcher->teardown_ends_ns &&
                evidence_note_closing(watcher->evidence, event->name))
                watcher->teardown_ends_ns = now_ns + TEARDOWN_NS;
            next += sizeof *event + event->len;
        }
    }
}

/* False if the command's parent has been killed, and so there is no status. */
static bool await_end(struct watcher *watcher, pid_t parent, int *status)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, NEWS_SIGNAL);
    sigaddset(&news, SIGIO);
    for (siginfo_t info;;) {
        const int64_t now_ns = ut_clock_ns(CLOCK_MONOTONIC);
        const int64_t due_ns =
            MIN(MIN(watcher->dump_at_ns, watcher->look_at_ns), watcher->hang_ns ? now_ns + SECOND_NS : NEVER);
        const int64_t wait_ns = getppid() == parent ? MAX(due_ns - now_ns, 0) : 0;
        const int number =
            sigtimedwait(&news, &info, &(struct timespec){wait_ns / SECOND_NS, wait_ns % SECOND_NS});
        const bool is_news = number == NEWS_SIGNAL && info.si_code == SI_QUEUE && info.si_pid == parent;
        if (is_news && (*status = info.si_int) >= 0)
            return true;
        if (is_news && watcher->ending_signal == 0) {
            watcher->ending_signal = -info.si_int;
            watcher->dump_at_ns = ut_clock_ns(CLOCK_MONOTONIC) + ENDING_PATIENCE_NS;
        } else if (number == SIGIO) {
            take_closings(watcher);
        } else if (!is_news && getppid() != parent) {
            return false;
        } else if (ut_clock_ns(CLOCK_MONOTONIC) >= watcher->dump_at_ns) {
            watcher->dump_at_ns = NEVER;
            evidence_dump(watcher->evidence);
        } else if (watcher->hang_ns && has_new_notice(watcher)) {
            evidence_dump(watcher->evidence);
        } else if (ut_clock_ns(CLOCK_MONOTONIC) >= watcher->look_at_ns) {
            look(watcher);
        }
    }
}

static void watch(struct watcher *watcher, pid_t parent)
{
    int status;
    const bool has_status = await_end(watcher, parent, &status);
    const bool has_succeeded = has_status && status == 0 && watcher->ending_signal == 0;
    char event[128] = "utrace run was killed, and the command with it";
    if (has_status && WIFSIGNALED(status))
        snprintf(event, sizeof event, "the command was ended by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else if (has_status && watcher->ending_signal != 0)
        snprintf(event, sizeof event, "the command exited with status %d after signal %d (%s)",
                 WEXITSTATUS(status), watcher->ending_signal, strsignal(watcher->ending_signal));
    else if (has_status)
        snprintf(event, sizeof event, "the command exited with status %d", WEXITSTATUS(status));
    if (!has_succeeded)
        evidence_dump(watcher->evidence);
    evidence_close(watcher->evidence, has_succeeded);
    if (!has_succeeded)
        evidence_explain(watcher->evidence, event);
}

pid_t watcher_start(struct evidence *evidence, int64_t hang_ns)
{
    struct watcher watcher = {.evidence = evidence,
                              .hang_ns = hang_ns,
                              .dump_at_ns = NEVER,
                              .look_at_ns = hang_ns ? ut_clock_ns(CLOCK_MONOTONIC) + hang_ns : NEVER};
    if (evidence->folder && hang_ns) {
        snprintf(watcher.notice_path, sizeof watcher.notice_path, "%s/" HANG_NOTICE, evidence->folder);
        has_new_notice(&watcher);
    }
    const pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    /* A kill of the whole process group spares it. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, NEWS_SIGNAL);
    const int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &faults, NULL);
    watcher.closings_fd = watch_closings(evidence->rings);
    evidence_adopt_orphans(evidence);
    watch(&watcher, parent);
    _exit(0);
}
