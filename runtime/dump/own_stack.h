/* Saves the registers and the top of the stack of a thread that has crashed. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_DUMP_OWN_STACK_H
#define UTRACE_RUNTIME_DUMP_OWN_STACK_H

#include "runtime/system/registers.h"

/* In that thread's handler, with all signals blocked. Returns the size of the entry. */
uint32_t ut_own_stack_save(struct ut_saved_stack *saved, const ucontext_t *context);

#endif
