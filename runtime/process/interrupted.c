#include "runtime/process/interrupted.h"

#include <errno.h>
#include <signal.h>

enum {
    SIGNAL_FRAME_MIN = 1024, /* What the kernel puts on the stack before it calls a handler. */
    SUBMITS_PER_SURVEY = 256,
};

static bool is_on_other_stack(uintptr_t marked)
{
    stack_t stack;
    return sigaltstack(NULL, &stack) != 0 ||
           ((stack.ss_flags & SS_ONSTACK) && marked - (uintptr_t)stack.ss_sp > stack.ss_size);
}

/* A signal is blocked while its handler runs, unless it was installed not to be. */
static bool may_be_in_handler(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0)
            continue;
        const bool is_handled = (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) ||
                                ((unsigned)action.sa_flags & SA_RESETHAND);
        if (is_handled && ((action.sa_flags & SA_NODEFER) || sigismember(&blocked, number)))
            return true;
    }
    return false;
}

bool ut_submit_was_abandoned(struct ut_writer *writer)
{
    const uintptr_t here = ut_stack_pointer(), marked = writer->in_flight;
    const int saved_errno = errno;
    const bool abandoned = here + SIGNAL_FRAME_MIN > marked
                               ? here < marked + SIGNAL_FRAME_MIN || !is_on_other_stack(marked)
                               : ++writer->doubts % SUBMITS_PER_SURVEY == 0 && !may_be_in_handler();
    errno = saved_errno;
    return abandoned;
}
