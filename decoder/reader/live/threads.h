/* Adds to a dump what each thread of a live process is doing. */
#ifndef UTRACE_READER_LIVE_THREADS_H
#define UTRACE_READER_LIVE_THREADS_H

#include "decoder/reader/live/process.h"
#include "decoder/support/diag.h"
#include "runtime/snapshot/snapshot.h"

struct thread_survey {
    const struct process *process;
    bool with_stacks; /* Stops each thread for a moment, by ptrace. */
    struct diag *diag;
};

/* A snapshot's `add_entries`, for a struct thread_survey. */
void threads_add_entries(void *order, const struct ut_snapshot_request *request,
                         struct ut_dump_writer *writer);

#endif
