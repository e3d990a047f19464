#include "tests/support/suite.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

void suite_abandon(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: required %s\n", file, line, condition);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void suite_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void set_folder(const char *variable, const char *parent, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", parent, name);
    setenv(variable, path, 1);
}

int suite_run(const char *name, CU_TestInfo *tests)
{
    char folder[] = "/tmp/utrace-test.XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        return EXIT_FAILURE;
    }
    set_folder("UTRACE_DIR", folder, "dumps");
    set_folder("UTRACE_RING_DIR", folder, "rings");

    CU_SuiteInfo suites[] = {{.pName = name, .pTests = tests}, CU_SUITE_INFO_NULL};
    if (CU_initialize_registry() != CUE_SUCCESS || CU_register_suites(suites) != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    const unsigned failures = CU_get_number_of_failures();
    CU_cleanup_registry();
    suite_remove(folder);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* A 64-bit linear congruential step (Knuth's MMIX constants), with the weak low bits mixed away. */
uint64_t random_next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    const uint64_t folded = (*state ^ (*state >> 32)) * 6364136223846793005U;
    return folded ^ (folded >> 32);
}

uint32_t random_below(uint64_t *state, uint32_t bound)
{
    return (uint32_t)(random_next(state) % bound);
}
