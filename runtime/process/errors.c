#include "runtime/process/errors.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/process/settings.h"
#include "runtime/process/thread.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"
#include "utrace.h"

enum {
    LOG_LINES_MAX = 1000
};

/* strerror translates, for which it takes a lock and allocates. */
static const char *describe(int cause)
{
#if __GLIBC_PREREQ(2, 32)
    const char *words = strerrordesc_np(abs(cause));
    return words ? words : "Unknown error";
#else
    return strerror(abs(cause));
#endif
}

/* A pipe without a reader, or a file at RLIMIT_FSIZE, raises a signal that would end the host. */
static void write_without_signal(const char *line, size_t length)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    if (pthread_sigmask(SIG_BLOCK, &signals, &before) != 0)
        return;
    const int error = ut_write_all(STDERR_FILENO, line, length);
    if (error == -EPIPE || error == -EFBIG) {
        sigdelset(&signals, error == -EPIPE ? SIGXFSZ : SIGPIPE);
        syscall(SYS_rt_sigtimedwait, &signals, NULL, &(struct timespec){0}, (size_t)NSIG / 8);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void write_log(int cause, const char *message)
{
    static uint32_t lines;
    if (!ut_settings_log() || __atomic_load_n(&lines, __ATOMIC_RELAXED) >= LOG_LINES_MAX)
        return;
    const int saved_errno = errno;
    const bool is_last = __atomic_add_fetch(&lines, 1, __ATOMIC_RELAXED) == LOG_LINES_MAX;
    char line[UT_ERROR_SIZE + 128];
    ut_format(line, sizeof line - 1, "utrace[%d]: %s%s%s%s", getpid(), message, cause ? ": " : "",
              cause ? describe(cause) : "", is_last ? " (the log ends here)" : "");
    size_t length = 0;
    for (; line[length] != '\0'; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    }
    line[length] = '\n';
    write_without_signal(line, length + 1);
    errno = saved_errno;
}

TraStatus ut_fail(TraStatus status, int cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ut_vformat(ut_thread.error, sizeof ut_thread.error, format, arguments);
    va_end(arguments);
    ut_thread.error_cause = cause;
    write_log(cause, ut_thread.error);
    return status;
}

void ut_log(int cause, const char *format, ...)
{
    char message[UT_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ut_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    write_log(cause, message);
}

const char *UtraceLastError(void)
{
    /* Put in words only now, as strerror is not async-signal-safe. The cause matters more than a long path.
     */
    if (ut_thread.error_cause != 0) {
        const char *cause = strerror(abs(ut_thread.error_cause));
        const size_t room = sizeof ut_thread.error - strnlen(cause, 100) - sizeof ": ";
        const size_t length = strnlen(ut_thread.error, room);
        ut_format(ut_thread.error + length, sizeof ut_thread.error - length, ": %s", cause);
        ut_thread.error_cause = 0;
    }
    return ut_thread.error;
}
