/* `host SCENARIO [ARGUMENT...]` plays a program that utrace is a guest in. */
#ifndef UTRACE_TESTS_GUEST_HOST_H
#define UTRACE_TESTS_GUEST_HOST_H

#include <pthread.h>

#include "tests/guest/mark.h"

struct scenario {
    const char *name;
    void (*play)(char **arguments);
};

/* Each list ends with a null name. */
extern const struct scenario crash_scenarios[], fork_scenarios[], injected_scenarios[], life_scenarios[],
    load_scenarios[];

uint64_t number_of(const char *text);
pid_t thread_id(void);
pthread_t start_thread(void *(*run)(void *), uintptr_t argument);
void join_thread(pthread_t thread);
TraEventHandle event_for(const char *name, TraHandle object);
_Noreturn void sleep_for_ever(void);

/* Memory that the test reads as a file, whatever becomes of the process. */
void *share_file(const char *path, size_t size);

/* Prints a line, and waits until the test answers with one. */
void meet_test(long value);

#endif
