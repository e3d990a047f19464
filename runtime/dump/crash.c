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
#include "runtime/dump/own_stack.h"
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
    /* A process that still records so long after its own handler got a fault has not died of that. */
    SURVIVAL_MS = 1000,
    CLOSE_RANGE_CALL = 436, /* These two are newer than some headers. */
    CLOSE_RANGE_UNSHARING = 2,
};

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

static struct sigaction earlier[NSIG];
static bool installed;
static struct {
    struct ut_saved_stack saved;
    uint64_t for_dump[];
} * scratch;
static uint32_t dumping_tid;
static uint32_t tentative_dumps;

/* The fault that the host's own handler has, and may leave by a jump. Whoever has the turn may touch it. */
static struct {
    uintptr_t low; /* The stack that the handler runs on. */
    uintptr_t high;
    bool is_written;
    struct ut_dump_file file;
} handed_on;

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

static bool try_turn(uint32_t tid)
{
    uint32_t nobody = 0;
    /* Pairs with end_turn, and protects the scratch memory and the fault's description. */
    return __atomic_compare_exchange_n(&dumping_tid, &nobody, tid, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* One thread dumps at a time. Another that crashes waits, or it would end the process halfway through. */
static bool take_turn(uint32_t tid)
{
    for (int waited_ms = 0; waited_ms < WAIT_FOR_OTHER_MS; waited_ms++) {
        if (try_turn(tid))
            return true;
        if (__atomic_load_n(&dumping_tid, __ATOMIC_RELAXED) == tid)
            return false;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

static void end_turn(void)
{
    /* Pairs with try_turn. */
    __atomic_store_n(&dumping_tid, 0, __ATOMIC_RELEASE);
}

/* The caller has the turn, and its stack pointer is `place`. */
static void settle_handed_on(struct ut_status *status, uint32_t tid, uintptr_t place)
{
    if (!status->fault_is_handed_on)
        return;
    const bool is_its_thread = tid == status->fault_tid;
    if (is_its_thread
            ? place >= handed_on.low && place < handed_on.high
            : (int64_t)(ut_counter() - status->fault_counter) < SURVIVAL_MS * (int64_t)ut_clock.counts_per_ms)
        return;
    /* Another thread cannot tell a jump from a handler that hangs, and so leaves the dump. */
    if (is_its_thread && handed_on.is_written)
        ut_dump_remove(&handed_on.file);
    status->fault_signal = 0;
    status->fault_is_handed_on = 0;
    status->survived_faults++;
}

void ut_crash_notice_survival(struct ut_status *status)
{
    const uint32_t tid = ut_gettid();
    if (!try_turn(tid))
        return;
    const int saved_errno = errno;
    settle_handed_on(status, tid, (uintptr_t)__builtin_frame_address(0));
    errno = saved_errno;
    end_turn();
}

static struct ut_ring *own_ring(void)
{
    struct ut_ring *ring = ut_ring_current();
    return ring && ring->header->process.pid == (uint32_t)getpid() ? ring : NULL;
}

void ut_crash_await(void)
{
    if (__atomic_load_n(&dumping_tid, __ATOMIC_RELAXED) != 0 && take_turn(ut_gettid()))
        end_turn();
    struct ut_ring *ring = own_ring();
    if (ring && ring->header->status.fault_is_handed_on)
        ut_crash_notice_survival(&ring->header->status);
}

enum prospect {
    MAY_BE_REPAIRED,
    NOT_REPAIRED,
    FATAL,
};

struct fault {
    struct ut_status *status;
    const siginfo_t *info;
    const ucontext_t *context;
    uintptr_t frame; /* Of our handler. */
    uint64_t counter;
    bool is_written;
    struct ut_dump_file file;
};

static void add_stack(void *context, const struct ut_snapshot_request *request, struct ut_dump_writer *writer)
{
    const struct fault *fault = context;
    const uint32_t size = ut_own_stack_save(&scratch->saved, fault->context);
    scratch->saved.stack.dump_id = request->dump_id;
    scratch->saved.stack.counter = fault->counter;
    ut_dump_writer_entry(writer, UT_ENTRY_STACK, 0, &scratch->saved, size);
}

/*
 * A host that has run out of descriptors may have threads that take any which comes free. A thread that is
 * about to die needs none of the host's, and takes a table of its own.
 */
static void make_sure_of_descriptors(void)
{
    const int first = ut_open(AT_FDCWD, "/", O_PATH), second = ut_open(AT_FDCWD, "/", O_PATH);
    ut_close(first);
    ut_close(second);
    if (second == -EMFILE)
        syscall(CLOSE_RANGE_CALL, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARING);
}

static void write_dump(struct fault *fault)
{
    const struct ut_dump_order order = {.reason = UT_REASON_CRASH,
                                        .context = fault,
                                        .scratch = scratch ? scratch->for_dump : NULL,
                                        .add_entries = scratch ? add_stack : NULL,
                                        .file = &fault->file};
    fault->is_written = ut_dump(&order) == TRACE_SUCCESS;
}

static void hand_on(const struct fault *fault)
{
    const stack_t *signal_stack = &fault->context->uc_stack;
    const uintptr_t low = (uintptr_t)signal_stack->ss_sp;
    handed_on.low = fault->frame - low < signal_stack->ss_size ? low : 0;
    handed_on.high = fault->frame;
    handed_on.is_written = fault->is_written;
    handed_on.file = fault->file;
    /* The next submit then takes the slow path, and sees whether it is still within the handler. */
    if (fault->is_written)
        ut_threads_hasten_chores();
}

/* The fault goes into the ring first, so that the ring file tells of it even if no dump can be written. */
static void record_fault(struct fault *fault, enum prospect prospect)
{
    const uint32_t tid = ut_gettid();
    if (!take_turn(tid))
        return;
    struct ut_status *status = fault->status;
    const siginfo_t *info = fault->info;
    if (prospect != NOT_REPAIRED)
        settle_handed_on(status, tid, ut_context_stack_pointer(fault->context));
    status->fault_counter = fault->counter;
    status->fault_address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
    status->fault_code = info->si_code;
    status->fault_tid = tid;
    status->fault_is_handed_on = prospect == MAY_BE_REPAIRED;
    status->fault_signal = (uint32_t)info->si_signo;
    if (prospect == FATAL)
        make_sure_of_descriptors();
    if (!fault->is_written && (prospect != MAY_BE_REPAIRED || tentative_dumps < TENTATIVE_DUMPS_MAX)) {
        tentative_dumps++;
        write_dump(fault);
    }
    if (prospect == MAY_BE_REPAIRED)
        hand_on(fault);
    /* A thread that is about to die keeps its turn, so the process dies of the fault that the dump names. */
    if (prospect != FATAL)
        end_turn();
}

static void forget_fault(const struct fault *fault)
{
    const uint32_t tid = ut_gettid();
    if (fault->is_written)
        ut_dump_remove(&fault->file);
    if (!take_turn(tid))
        return;
    if (fault->status->fault_tid == tid) {
        fault->status->fault_signal = 0;
        fault->status->fault_is_handed_on = 0;
    }
    end_turn();
}

/* Nothing can be mapped at a null pointer meanwhile, as it could at another address. */
static bool is_sure_to_recur(const siginfo_t *info)
{
    return info->si_signo == SIGSEGV && info->si_code == SEGV_MAPERR &&
           (uintptr_t)info->si_addr < UT_PAGE_SIZE_MIN;
}

/*
 * The kernel drops any signal that a container's first process sends itself. Only the fault itself can end
 * it, and of the faults only breakpoints and trapped system calls do not recur as the handler returns.
 */
static void fault_again(int number, ucontext_t *context)
{
    if (number == SIGTRAP)
        ut_breakpoint();
    if (number == SIGSYS)
        ut_context_repeat_call(context);
}

/* The signal is blocked here, so it strikes as the handler returns, with the place and details it had. */
static void die_of(int number, siginfo_t *info, ucontext_t *context)
{
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (getpid() == 1)
        fault_again(number, context);
    /* The fault itself is better where it can be had: the kernel then logs it. */
    else if (!is_sure_to_recur(info) &&
             syscall(SYS_rt_tgsigqueueinfo, getpid(), ut_gettid(), number, info) != 0)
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
    struct ut_ring *ring = own_ring();
    struct fault fault = {.status = ring ? &ring->header->status : NULL,
                          .info = info,
                          .context = context,
                          .frame = (uintptr_t)__builtin_frame_address(0),
                          .counter = ut_counter()};
    /* First, since the earlier handler may never return. */
    if (ring)
        record_fault(&fault, is_fatal ? FATAL : MAY_BE_REPAIRED);
    errno = saved_errno;
    if (is_fatal) {
        die_of(number, info, context);
    } else if (!is_ignored && chain(number, info, context, &action)) {
        if (ring)
            forget_fault(&fault);
    } else if (ring) {
        record_fault(&fault, NOT_REPAIRED);
    }
    errno = saved_errno;
}

TraStatus ut_crash_install(void)
{
    if (!installed) {
        /* Now, as a crash may come of there being no memory left. Without it, the dump tries for its own. */
        if (!scratch)
            scratch = ut_map_guarded(sizeof *scratch + ut_dump_scratch_size());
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
