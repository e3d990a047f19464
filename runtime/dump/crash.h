/* The opt-in handler of fatal signals. */
#ifndef UTRACE_RUNTIME_DUMP_CRASH_H
#define UTRACE_RUNTIME_DUMP_CRASH_H

#include "atrace_types.h"
#include "schema/catalog_format.h"

/* The caller holds the mutex, or is starting the runtime. */
TraStatus ut_crash_install(void);

/* Gives the calling thread a stack to handle its own stack's overflow on, if it needs one. Async-signal-safe.
 */
void ut_crash_give_stack(void);
void ut_crash_free_stack(void);

/* Waits while another thread dumps its crash, which without the handler would have ended the process by now.
 */
void ut_crash_await(void);

/*
 * While the status has a fault that was handed on: withdraws it if the host has evidently got over it. Never
 * waits, and is async-signal-safe.
 */
void ut_crash_notice_survival(struct ut_status *status);

void ut_crash_after_fork(void);

#endif
