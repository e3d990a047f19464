/* Between libutrace-mpi.so, which any process may load, and the recorder, which is built for one MPI. */
#ifndef UTRACE_ADAPTERS_MPI_CALL_H
#define UTRACE_ADAPTERS_MPI_CALL_H

#include <stdint.h>

/*
 * Every argument of the calls in calls.def is an integer or a pointer, whatever the MPI, and takes one
 * register or one word of stack. None has more than twelve. So twelve words pass any of them on.
 */
#define WORDS                                                                                                \
    uintptr_t a0, uintptr_t a1, uintptr_t a2, uintptr_t a3, uintptr_t a4, uintptr_t a5, uintptr_t a6,        \
        uintptr_t a7, uintptr_t a8, uintptr_t a9, uintptr_t a10, uintptr_t a11
#define PASS_WORDS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11

#ifdef __clang__
#define CALLS_BY_WORDS __attribute__((no_sanitize("function")))
#else
#define CALLS_BY_WORDS
#endif

/* The recorder's utrace_MPI_Send takes this, and then the arguments of MPI_Send. */
struct call {
    const void *site;
    void (*next)(void); /* What the program would have called: MPI's function, or another tool's. */
};

#endif
