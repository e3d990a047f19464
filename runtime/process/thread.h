/* What the runtime keeps for each thread. */
#ifndef UTRACE_RUNTIME_PROCESS_THREAD_H
#define UTRACE_RUNTIME_PROCESS_THREAD_H

#include <stdbool.h>

#include "schema/ring_format.h"

enum {
    UT_INLINE_BINDINGS = 16,
    UT_ERROR_SIZE = 320,
};

/* A thread's lane for one object. If it could get none, `handle` is inverted. */
struct ut_binding {
    uint64_t handle;
    union {
        struct ut_lane *lane;
        uint64_t denied_at; /* How many releases of memory there had been by then. */
    };
};

/* Not in thread-local storage, and never freed, since other threads read it to see whether a lane is in use.
 */
struct ut_writer {
    _Alignas(128) uintptr_t in_flight; /* The stack pointer of the submit that is under way, or 0. */
    uint64_t handle;                   /* What that submits to. */
    struct ut_binding *bindings;       /* By object index. */
    uint64_t binding_mask;
    uint64_t
        chores_due; /* The counter value past which a submit looks at the clocks and the thread's name. */
    uint32_t name_checks; /* At wraps, since then. */
    uint32_t bindings_used;
    uint32_t incarnation; /* Odd while a thread has this writer. */
    uint32_t doubts;      /* See interrupted.c. */
    /* In a shared lane: the slot that the submit under way may have taken, and the state that says so. */
    struct ut_slot *contended_slot;
    uint64_t contended_state;
    /* Once the thread has begun to exit. */
    struct ut_writer *next_ending;
    uint32_t tid;
    char name[UT_THREAD_NAME_SIZE];
    struct ut_binding inline_bindings[UT_INLINE_BINDINGS];
};

/* Small enough for the static TLS that glibc keeps spare for late libraries, and that is fastest. */
struct ut_thread {
    struct ut_writer *writer; /* Never null: ut_no_writer until the first lane is wanted. */
    void *signal_stack;
    uint32_t tid;
    uint32_t generation; /* Of the process in which `tid` was read. */
    bool shares_lanes;   /* It cannot have a writer. */
    bool is_ending;
    int error_cause;
    char error[UT_ERROR_SIZE];
};

extern _Thread_local struct ut_thread ut_thread
    __attribute__((visibility("hidden"), tls_model("local-dynamic")));
extern struct ut_writer ut_no_writer __attribute__((visibility("hidden")));

/* The binding that the handle would have, which may be another's or empty. */
static inline const struct ut_binding *ut_writer_lookup(const struct ut_writer *writer, uint64_t handle)
{
    const uint64_t index = handle & writer->binding_mask;
    /* Pairs with a signal handler that grows the table: an old mask suits the new table, but not the reverse.
     */
    __atomic_signal_fence(__ATOMIC_ACQUIRE);
    return &writer->bindings[index];
}

static inline __attribute__((always_inline)) uintptr_t ut_stack_pointer(void)
{
#if defined(__x86_64__)
    register uintptr_t pointer __asm__("rsp");
    __asm__("" : "=r"(pointer));
    return pointer;
#else
    return (uintptr_t)__builtin_frame_address(0);
#endif
}

void ut_threads_start(void);

/* All that follow are async-signal-safe. */
uint32_t ut_thread_id(void);

/* Frees the writers of threads that have gone. This and the next two are called with signals blocked. */
void ut_threads_reap(void);

/* The calling thread's writer, given to it now if it has none; or null. */
struct ut_writer *ut_thread_enrol(void);

/* The writer's binding for that object index, or null for want of memory. */
struct ut_binding *ut_writer_binding(struct ut_writer *writer, uint32_t index);

uint32_t ut_writer_number(const struct ut_writer *writer);

/* Null for a number that no writer has had. */
const struct ut_writer *ut_writer_at(uint32_t number);

/* Has ut_thread's end noticed. False if that is impossible. */
bool ut_thread_watch_exit(void);

/* Has the next submit of every thread refresh the clocks. It touches no thread-local storage. */
void ut_threads_hasten_chores(void);

void ut_threads_after_fork(void);

#endif
