/*
 * The process that looks after a job's rings. It stands apart from the one that waits for the command, so
 * that no reading delays a signal or changes the exit status, and it still dumps when that one is killed.
 */
#ifndef UTRACE_ANALYSIS_RUN_WATCHER_H
#define UTRACE_ANALYSIS_RUN_WATCHER_H

#include <sys/types.h>

#include "decoder/analysis/run/evidence.h"

/* Call it with all signals blocked. `hang_ns` may be 0. Returns its pid, or -1. */
pid_t watcher_start(struct evidence *evidence, int64_t hang_ns);

/* The command has been sent a signal that asks it to end. */
void watcher_tell_signal(pid_t watcher, int number);

/* With a status as waitpid gives it. The watcher then finishes its work, and exits. */
void watcher_tell_end(pid_t watcher, int status);

#endif
