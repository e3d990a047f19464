/*
 * The handler touches no thread-local storage. In a library that came with dlopen, a thread's first touch
 * can call malloc, and the crash may have struck inside it.
 */
#include "runtime/dump/crash.h"

#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "runtime/dump/dump_file.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/thread.h"
#include "runtime/system/sys.h"
#include "utrace.h"

enum {
    STACK_SIZE =
        256 * 1024, /* Earlier handlers run on it too. Only the pages that are touched cost memory. */
    WAIT_FOR_OTHER_MS = 10 * 1000,
    /* A runtime such as the JVM takes and repairs faults all day. */
    TENTATIVE_DUMPS_MAX = 8,
};

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

static struct sigaction earlier[NSIG];
static bool installed;
static void *scratch;
static uint32_t dumping_tid;
static uint32_t tentative_dumps;

void ut_crash_give_stack(void)
{
    stack_t stack;
    if (!__atomic_load_n(&installed, __ATOMIC_RELAXED) || ut_thread.signal_stack ||
        sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = ut_map(STACK_SIZE), .ss_size = STACK_SIZE};
    if (stack.ss_sp && ut_thread_watch_exit() &&
        mprotect(stack.ss_sp, getauxval(AT_PAGESZ), PROT_NONE) == 0 && sigaltstack(&stack, NULL) == 0) {
        ut_thread.signal_stack = stack.ss_sp;
        return;
    }
    ut_log(errno, "a stack overflow in thread %u will write no dump: cannot give it a signal stack",
           ut_thread_id());
    if (stack.ss_sp)
        munmap(stack.ss_sp, STACK_SIZE);
}

void ut_crash_free_stack(void)
{
    stack_t stack;
    if (!ut_thread.signal_stack || sigaltstack(NULL, &stack) != 0)
        return;
    if (stack.ss_sp != ut_thread.signal_stack || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        munmap(ut_thread.signal_stack, STACK_SIZE);
    ut_thread.signal_stack = NULL;
}

/* One thread dumps at a time. Another that crashes waits, or it would end the process halfway through. */
static bool take_turn(uint32_t tid)
{
    for (int waited_ms = 0; waited_ms < WAIT_FOR_OTHER_MS; waited_ms++) {
        uint32_t holder = 0;
        /* Pairs with end_turn, and protects the scratch memory and the fault's description. */
        if (__atomic_compare_exchange_n(&dumping_tid, &holder, tid, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return true;
        if (holder == tid)
            return false;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

static void end_turn(void)
{
    /* Pairs with take_turn. */
    __atomic_store_n(&dumping_tid, 0, __ATOMIC_RELEASE);
}

void ut_crash_await(void)
{
    if (__atomic_load_n(&dumping_tid, __ATOMIC_RELAXED) != 0 && take_turn(ut_gettid()))
        end_turn();
}

enum prospect {
    MAY_BE_REPAIRED,
    NOT_REPAIRED,
    FATAL,
};

/* The fault goes into the ring first, so that the ring file tells of it even if no dump can be written. */
static bool record_fault(struct ut_ring *ring, const siginfo_t *info, enum prospect prospect,
                         struct ut_dump_file *file)
{
    const uint32_t tid = ut_gettid();
    if (!take_turn(tid))
        return false;
    struct ut_status *status = &ring->header->status;
    status->fault_counter = ut_counter();
    status->fault_address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
    status->fault_code = info->si_code;
    status->fault_tid = tid;
    status->fault_signal = (uint32_t)info->si_signo;
    const bool is_due = prospect != MAY_BE_REPAIRED || tentative_dumps < TENTATIVE_DUMPS_MAX;
    tentative_dumps += is_due;
    const struct ut_dump_order order = {.reason = UT_REASON_CRASH, .scratch = scratch, .file = file};
    const bool written = is_due && ut_dump(&order) == TRACE_SUCCESS;
    /* A thread that is about to die keeps its turn, so the process dies of the fault that the dump names. */
    if (prospect != FATAL)
        end_turn();
    return written;
}

static void forget_fault(struct ut_ring *ring)
{
    const uint32_t tid = ut_gettid();
    if (!take_turn(tid))
        return;
    if (ring->header->status.fault_tid == tid)
        ring->header->status.fault_signal = 0;
    end_turn();
}

/* Nothing can be mapped at a null pointer meanwhile, as it could at another address. */
static bool is_sure_to_recur(const siginfo_t *info)
{
    return info->si_signo == SIGSEGV && info->si_code == SEGV_MAPERR &&
           (uintptr_t)info->si_addr < UT_UNIT_SIZE_MIN;
}

/* The signal is blocked here, so it strikes as the handler returns, with the place and details it had. */
static void die_of(int number, siginfo_t *info)
{
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* The fault itself is better where it can be had: the kernel then logs it. */
    if (!is_sure_to_recur(info) && syscall(SYS_rt_tgsigqueueinfo, getpid(), ut_gettid(), number, info) != 0)
        raise(number);
}

static bool is_abort(const siginfo_t *info)
{
    return info->si_signo == SIGABRT && info->si_code == SI_TKILL && info->si_pid == getpid();
}

/* Calls it as the kernel would have. Returns whether it seems to have repaired the fault. */
static bool chain(int number, siginfo_t *info, ucontext_t *context, const struct sigaction *action)
{
    if ((unsigned)action->sa_flags & SA_RESETHAND)
        earlier[number].sa_handler = SIG_DFL;
    sigset_t mask;
    sigorset(&mask, &context->uc_sigmask, &action->sa_mask);
    if (!(action->sa_flags & SA_NODEFER))
        sigaddset(&mask, number);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);

    /* abort() goes on to kill, and so does a handler that has given the signal back or raised it again. */
    struct sigaction now;
    sigset_t pending;
    return !is_abort(info) && sigaction(number, NULL, &now) == 0 && now.sa_handler != SIG_DFL &&
           sigpending(&pending) == 0 && !sigismember(&pending, number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;
    const struct sigaction action = earlier[number];
    const bool is_ignored = action.sa_handler == SIG_IGN, is_default = action.sa_handler == SIG_DFL;
    /* A container's first process ignores what it does not handle. No process can ignore a fault, or abort().
     */
    if (info->si_code <= 0 && !is_abort(info) && (is_ignored || (is_default && getpid() == 1)))
        return;
    const bool is_fatal = is_default || (is_ignored && !is_abort(info));
    struct ut_ring *ring = ut_ring_current();
    if (ring && ring->header->process.pid != (uint32_t)getpid())
        ring = NULL;
    /* First, since the earlier handler may never return. */
    struct ut_dump_file file;
    const bool written = ring && record_fault(ring, info, is_fatal ? FATAL : MAY_BE_REPAIRED, &file);
    errno = saved_errno;
    if (is_fatal) {
        die_of(number, info);
    } else if (!is_ignored && chain(number, info, context, &action)) {
        if (written)
            ut_dump_remove(&file);
        if (ring)
            forget_fault(ring);
    } else if (ring && !written) {
        record_fault(ring, info, NOT_REPAIRED, &file);
    }
    errno = saved_errno;
}

TraStatus ut_crash_install(void)
{
    if (!installed) {
        /* Now, as a crash may come of there being no memory left. Without it, the dump tries for its own. */
        if (!scratch)
            scratch = ut_map_guarded(ut_dump_scratch_size());
        for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++) {
            const int number = fatal_signals[i];
            struct sigaction present,
                ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
            sigfillset(&ours.sa_mask);
            if (sigaction(number, NULL, &present) != 0)
                return ut_fail(TRACE_FAILURE, errno, "cannot handle signal %d", number);
            if (present.sa_sigaction == on_signal)
                continue;
            earlier[number] = present;
            if (present.sa_handler != SIG_DFL && present.sa_handler != SIG_IGN &&
                !(present.sa_flags & SA_RESTART))
                ours.sa_flags &= ~SA_RESTART;
            if (sigaction(number, &ours, NULL) != 0)
                return ut_fail(TRACE_FAILURE, errno, "cannot handle signal %d", number);
        }
        __atomic_store_n(&installed, true, __ATOMIC_RELAXED);
    }
    ut_crash_give_stack();
    return TRACE_SUCCESS;
}

TraStatus UtraceInstallCrashHandler(void)
{
    ut_lock();
    const TraStatus status = ut_crash_install();
    ut_unlock();
    return status;
}

void ut_crash_after_fork(void)
{
    dumping_tid = 0;
    tentative_dumps = 0;
}
