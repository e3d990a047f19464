/* Threads that hang for ever inside glibc, each with one of its locks. */
#ifndef UTRACE_TESTS_GUEST_HELD_LOCKS_H
#define UTRACE_TESTS_GUEST_HELD_LOCKS_H

/* The lock of dl_iterate_phdr. */
void hold_module_list(void);

/* That, and those of dlopen, stdout, stderr and, given MALLOC_ARENA_MAX=1, malloc. Makes a FIFO here. */
void hold_all_locks(void);

#endif
