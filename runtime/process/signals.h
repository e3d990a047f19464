/* For the rare steps that a signal handler must neither interrupt with a submit, nor leave by a jump. */
#ifndef UTRACE_RUNTIME_PROCESS_SIGNALS_H
#define UTRACE_RUNTIME_PROCESS_SIGNALS_H

#include <errno.h>
#include <signal.h>

struct ut_undisturbed {
    sigset_t mask;
    int saved_errno;
};

/* Blocks all signals. Its partner restores the mask, and errno too. */
static inline void ut_undisturbed_begin(struct ut_undisturbed *before)
{
    sigset_t all;
    sigfillset(&all);
    before->saved_errno = errno;
    pthread_sigmask(SIG_BLOCK, &all, &before->mask);
}

static inline void ut_undisturbed_end(const struct ut_undisturbed *before)
{
    pthread_sigmask(SIG_SETMASK, &before->mask, NULL);
    errno = before->saved_errno;
}

#endif
