#include "decoder/reader/live/threads.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/system/registers.h"
#include "runtime/system/sys.h"

enum {
    STOP_POLL_US = 200,
    STOP_PATIENCE_US = 1000 * 1000,
};

struct live_thread {
    pid_t task; /* In our pid namespace. */
    struct ut_thread_note note;
    uint64_t stack_pointer; /* These two are 0 unless /proc gave them. */
    uint64_t pc;
};

struct survey {
    const struct thread_survey *order;
    struct ut_dump_writer *writer;
    ARRAY_OF(struct live_thread) threads;
    size_t stacks_missed;
    int refusal; /* An errno value. */
};

#define CALL(name)                                                                                           \
    {                                                                                                        \
        SYS_##name, #name                                                                                    \
    }

/* clang-format off */
static const struct {
    int32_t number;
    const char *name;
} waiting_calls[] = {
    CALL(accept), CALL(accept4), CALL(clock_nanosleep), CALL(clone), CALL(close), CALL(connect),
    CALL(epoll_pwait), CALL(fcntl), CALL(fdatasync), CALL(flock), CALL(fsync), CALL(futex), CALL(io_getevents),
    CALL(ioctl), CALL(madvise), CALL(mmap), CALL(msgrcv), CALL(msync), CALL(munmap), CALL(nanosleep),
    CALL(openat), CALL(ppoll), CALL(pread64), CALL(pselect6), CALL(pwrite64), CALL(read), CALL(readv),
    CALL(recvfrom), CALL(recvmsg), CALL(restart_syscall), CALL(rt_sigsuspend), CALL(rt_sigtimedwait),
    CALL(sched_yield), CALL(semop), CALL(semtimedop), CALL(sendmsg), CALL(sendto), CALL(wait4), CALL(waitid),
    CALL(write), CALL(writev),
#ifdef __x86_64__
    CALL(epoll_wait), CALL(pause), CALL(poll), CALL(select), CALL(vfork),
#endif
};
/* clang-format on */

static void read_task_file(const struct survey *survey, pid_t task, const char *name, char *text, size_t size)
{
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", survey->order->process->pid, task, name);
    ut_read_file(path, text, size);
}

static ssize_t read_memory(pid_t task, uint64_t address, void *bytes, size_t size)
{
    return process_vm_readv(task, &(struct iovec){bytes, size}, 1, &(struct iovec){(void *)address, size}, 1,
                            0);
}

/* A thread that waits for one of glibc's mutexes waits on its first word, and the mutex names its owner. */
static uint32_t find_lock_holder(const struct live_thread *thread)
{
    const uint64_t *arguments = thread->note.arguments;
    const int command = (int)arguments[1] & FUTEX_CMD_MASK;
    pthread_mutex_t mutex;
    if (thread->note.system_call != SYS_futex ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && command != FUTEX_LOCK_PI) ||
        read_memory(thread->task, arguments[0], &mutex, sizeof mutex) != sizeof mutex)
        return 0;
    const uint32_t word = (uint32_t)mutex.__data.__lock, owner = (uint32_t)mutex.__data.__owner;
    /* Other things are waited for in the same way. The word is 2 in a contended mutex, or the owner's id. */
    return (word == 2 || word == (owner | FUTEX_WAITERS)) && owner <= UT_ORIGIN_TID_MASK &&
                   mutex.__data.__nusers > 0 && (unsigned)mutex.__data.__kind < 1024
               ? owner
               : 0;
}

/* "running", "-1 SP PC", or the call's number, its six arguments, SP and PC. */
static void parse_system_call(struct live_thread *thread, char *text)
{
    char *rest;
    const long number = strtol(text, &rest, 10);
    if (rest == text)
        return;
    for (size_t i = 0; number >= 0 && i < COUNT_OF(thread->note.arguments); i++)
        thread->note.arguments[i] = strtoull(rest, &rest, 16);
    thread->stack_pointer = strtoull(rest, &rest, 16);
    thread->pc = strtoull(rest, &rest, 16);
    thread->note.system_call = number >= 0 ? (int32_t)number : UT_NO_SYSTEM_CALL;
    for (size_t i = 0; i < COUNT_OF(waiting_calls); i++) {
        if (waiting_calls[i].number == number)
            snprintf(thread->note.call_name, sizeof thread->note.call_name, "%s", waiting_calls[i].name);
    }
}

static bool describe_thread(const struct survey *survey, struct live_thread *thread)
{
    struct ut_thread_note *note = &thread->note;
    char text[16 * 1024]; /* The list of groups comes before NSpid. */
    read_task_file(survey, thread->task, "status", text, sizeof text);
    const char *state = strstr(text, "\nState:\t"), *ids = strstr(text, "\nNSpid:\t");
    if (!state)
        return false;
    note->state = state[strlen("\nState:\t")];
    note->tid = (uint32_t)thread->task;
    if (ids)
        note->tid = (uint32_t)strtoul(memrchr(ids + 1, '\t', strcspn(ids + 1, "\n")), NULL, 10);
    read_task_file(survey, thread->task, "comm", text, sizeof note->name + 1);
    memcpy(note->name, text, strlen(text) - (*text != '\0'));
    read_task_file(survey, thread->task, "wchan", note->wait_channel, sizeof note->wait_channel);
    if (strcmp(note->wait_channel, "0") == 0)
        note->wait_channel[0] = '\0';
    read_task_file(survey, thread->task, "syscall", text, sizeof text);
    parse_system_call(thread, text);
    if (!survey->order->process->maps_hang)
        note->lock_holder = find_lock_holder(thread);
    return true;
}

static uint32_t copy_stack(pid_t task, struct ut_saved_stack *saved)
{
    const uint64_t pointer = saved->stack.registers[UT_OWN_STACK_POINTER];
    const uint64_t starts[] = {pointer - UT_RED_ZONE_SIZE, pointer};
    ssize_t size = -1;
    for (size_t i = 0; i < COUNT_OF(starts) && size <= 0; i++)
        size = read_memory(task, saved->stack.address = starts[i], saved->words, sizeof saved->words);
    return (uint32_t)(sizeof saved->stack + (size > 0 ? (size_t)size : 0));
}

/* Returns the size of the entry, or 0 with errno set. */
static uint32_t save_stack(const struct live_thread *thread, struct ut_saved_stack *saved)
{
    const pid_t task = thread->task;
    /* The highest counter stands for now: the owner's clock may not be ours to read. */
    saved->stack =
        (struct ut_stack){.dump_id = thread->note.dump_id, .counter = UINT64_MAX, .tid = thread->note.tid};
    /* A thread that hangs in a driver cannot be stopped. It is not moving either. */
    if (thread->note.state == 'D' && thread->pc != 0) {
        saved->stack.pc = thread->pc;
        saved->stack.registers[UT_OWN_STACK_POINTER] = thread->stack_pointer;
        return copy_stack(task, saved);
    }
    if (ptrace(PTRACE_SEIZE, task, NULL, NULL) != 0 || ptrace(PTRACE_INTERRUPT, task, NULL, NULL) != 0)
        return 0;
    int status;
    pid_t stopped;
    for (int waited_us = 0; (stopped = waitpid(task, &status, __WALL | WNOHANG)) == 0;
         waited_us += STOP_POLL_US) {
        if (waited_us >= STOP_PATIENCE_US) {
            errno = ETIMEDOUT;
            return 0;
        }
        usleep(STOP_POLL_US);
    }
    struct user_regs_struct registers;
    if (stopped != task ||
        ptrace(PTRACE_GETREGSET, task, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}))
        return 0;
    ut_registers_from_tracee(&saved->stack, &registers);
    const uint32_t size = copy_stack(task, saved);
    /* A signal that stopped it before we did is still the thread's to take. */
    const long signal = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
    ptrace(PTRACE_DETACH, task, NULL, (void *)signal);
    return size;
}

static void *add_stacks(void *context)
{
    struct survey *survey = context;
    struct ut_saved_stack *saved = malloc(sizeof *saved);
    for (size_t i = 0; i < survey->threads.count; i++) {
        const struct live_thread *thread = &survey->threads.items[i];
        if (thread->note.state == 'Z' || thread->note.state == 'X')
            continue;
        const uint32_t size = saved ? save_stack(thread, saved) : 0;
        if (size > 0) {
            ut_dump_writer_entry(survey->writer, UT_ENTRY_STACK, 0, saved, size);
        } else if (errno != ESRCH) {
            survey->stacks_missed++;
            survey->refusal = errno;
        }
    }
    free(saved);
    return NULL;
}

/* In a thread of its own, whose end lets go of any thread that would not stop. */
static void add_stacks_as_tracer(struct survey *survey)
{
    pthread_t tracer;
    if (pthread_create(&tracer, NULL, add_stacks, survey) == 0)
        pthread_join(tracer, NULL);
    else
        add_stacks(survey);
    if (survey->stacks_missed > 0)
        diag_warning(
            survey->order->diag, "process %d: the dump lacks the stacks of %zu of its %zu threads: %s%s",
            survey->order->process->pid, survey->stacks_missed, survey->threads.count,
            strerror(survey->refusal),
            survey->refusal == EPERM ? ". That takes the right to ptrace it, and no debugger on it" : "");
}

void threads_add_entries(void *order, const struct ut_snapshot_request *request,
                         struct ut_dump_writer *writer)
{
    struct survey survey = {.order = order, .writer = writer};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", survey.order->process->pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        struct live_thread thread = {.task = (pid_t)strtol(entry->d_name, NULL, 10),
                                     .note = {.dump_id = request->dump_id, .system_call = UT_NO_SYSTEM_CALL}};
        if (thread.task <= 0 || !describe_thread(&survey, &thread))
            continue;
        ut_dump_writer_entry(writer, UT_ENTRY_THREAD, 0, &thread.note, sizeof thread.note);
        if (survey.order->with_stacks && !ARRAY_PUSH(&survey.threads, thread))
            diag_no_memory(survey.order->diag);
    }
    closedir(tasks);
    /* Reading its memory takes the lock that reading its maps did not get. */
    if (survey.order->with_stacks && survey.order->process->maps_hang)
        diag_warning(survey.order->diag, "process %d: the dump has no stacks: its address space is locked",
                     survey.order->process->pid);
    else if (survey.order->with_stacks)
        add_stacks_as_tracer(&survey);
    free(survey.threads.items);
}
