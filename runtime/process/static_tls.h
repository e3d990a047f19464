/*
 * The speed of initial-exec TLS without its risk. A library that demands static TLS can make dlopen fail, so
 * ours asks for none. But the loader nearly always grants it anyway, and then one offset from the thread
 * pointer serves every thread. Skipping the descriptor's call takes a submit from 1.17 to 1.09 times the
 * floor.
 */
#ifndef UTRACE_RUNTIME_PROCESS_STATIC_TLS_H
#define UTRACE_RUNTIME_PROCESS_STATIC_TLS_H

#include "runtime/process/forks.h"
#include "runtime/process/thread.h"

/* Of ut_thread.writer from the thread pointer; 0 if each thread has its own; 1 where none is needed. */
intptr_t ut_writer_offset(void);

/* False if the thread's writer takes a call to find, or the process is new. */
static inline bool ut_writer_at_hand(struct ut_writer **writer)
{
    /* Pairs with the store in ut_settle_slowly: the writer is bound to this process's lanes. */
    const intptr_t offset = __atomic_load_n(&ut_life.writer_offset, __ATOMIC_ACQUIRE);
    if (__builtin_expect(offset == 0, 0))
        return false;
/* Only in the shared library: in a program the linker makes this same shortcut itself. */
#if defined(__x86_64__) && defined(PIC)
    __asm__ volatile("mov %%fs:(%1), %0" : "=r"(*writer) : "r"(offset));
#else
    *writer = ut_thread.writer;
#endif
    return true;
}

#endif
