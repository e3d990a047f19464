#ifndef UTRACE_RUNTIME_PROCESS_EXIT_H
#define UTRACE_RUNTIME_PROCESS_EXIT_H

/* Arranges for the runtime to have the last word at exit, unless its constructor has. */
void ut_exit_start(void);

#endif
