/* Who this process is. */
#ifndef UTRACE_RUNTIME_PROCESS_IDENTITY_H
#define UTRACE_RUNTIME_PROCESS_IDENTITY_H

#include "schema/catalog_format.h"

enum {
    UT_KEY_MAX = 63,
    UT_VALUE_MAX = 1023,
    UT_PAIR_SIZE_MAX = UT_KEY_MAX + UT_VALUE_MAX + 2,
};

/* Fills in a zeroed description, all but its budget and backing. Async-signal-safe. */
void ut_identity_describe(struct ut_process *process, uint64_t ring_id);

/* The body of a pair's entry, and its size; 0 if the key is empty or either part is too long. */
uint32_t ut_identity_pair(char body[UT_PAIR_SIZE_MAX], const char *key, size_t key_length, const char *value,
                          size_t value_length);

/* Calls `add` with each pair from the launcher's variables, then from UTRACE_IDENTITY. */
void ut_identity_from_environment(void (*add)(const void *body, uint32_t size));

#endif
