/*
 * The speed of initial-exec TLS without its risk. A library that demands static TLS can make dlopen fail, so
 * ours asks for none. But the loader nearly always grants it anyway, and then one offset from the thread
 * pointer serves every thread. Skipping the descriptor's call takes a submit from 1.17 to 1.09 times the
 * floor.
 */
#ifndef UTRACE_RUNTIME_STATIC_TLS_H
#define UTRACE_RUNTIME_STATIC_TLS_H

#include "runtime/process/thread.h"

/* Only in the shared library: in a program the linker makes this same shortcut itself. */
#if defined(__x86_64__) && defined(PIC)

/* Of ut_thread.writer from the thread pointer; 0 if each thread has its own. */
extern intptr_t ut_writer_offset __attribute__((visibility("hidden")));

static inline bool ut_writer_is_at_hand(void)
{
    return ut_writer_offset != 0;
}

static inline struct ut_writer *ut_writer_at_hand(void)
{
    struct ut_writer *writer;
    __asm__ volatile("mov %%fs:(%1), %0" : "=r"(writer) : "r"(ut_writer_offset));
    return writer;
}

#else

static inline bool ut_writer_is_at_hand(void)
{
    return true;
}

static inline struct ut_writer *ut_writer_at_hand(void)
{
    return ut_thread.writer;
}

#endif
#endif
