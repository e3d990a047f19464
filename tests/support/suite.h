/* The main() of a CUnit test program, and seeded random numbers for property tests. */
#ifndef UTRACE_TESTS_SUITE_H
#define UTRACE_TESTS_SUITE_H

#include <CUnit/CUnit.h>
#include <stdint.h>
#include <stdlib.h>

#define TEST(function) ((CU_TestInfo){#function, function})

/* Ends the test program on failure. Unlike CU_ASSERT_FATAL, the static analyser understands it. */
#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)CU_assertImplementation(1, __LINE__, "", __FILE__, "", 0)                           \
                 : suite_abandon(#condition, __FILE__, __LINE__))

_Noreturn void suite_abandon(const char *condition, const char *file, int line);

/*
 * Runs `tests`, which ends with CU_TEST_INFO_NULL, and returns the exit status. The working folder is a fresh
 * one, removed afterwards, with UTRACE_DIR and UTRACE_RING_DIR naming `dumps` and `rings` in it.
 */
int suite_run(const char *name, CU_TestInfo *tests);

/* Removes a file, or a folder with all that it holds. */
void suite_remove(const char *path);

uint64_t random_next(uint64_t *state);
uint32_t random_below(uint64_t *state, uint32_t bound);

#endif
