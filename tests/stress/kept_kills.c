/*
 * usage: kept_kills COUNT
 * Kills a host at random moments while its threads keep records and release each other's. The host notes in
 * shared memory how far each key has got, and its ring file must then agree.
 */
#include <dirent.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "decoder/reader/input/input.h"
#include "decoder/reader/query/merge.h"
#include "decoder/support/progress.h"
#include "tests/guest/mark.h"

enum {
    KEYS = 500,
    THREADS = 3,
};

/* A key's step counts through these for ever. Its records hold it as their number. */
enum phase {
    RELEASED,
    KEEPING,
    KEPT,
    RELEASING,
    PHASES
};

static uint64_t *steps;
static TraHandle object;

static uint32_t draw(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}

static _Noreturn void *churn(void *number)
{
    for (uint64_t seed = (uintptr_t)number;;) {
        /* Low keys change seldom, so that their records are long gone from the lanes. */
        const uint32_t key = KEYS - 1 - draw(&seed, 1 + draw(&seed, 1 + draw(&seed, KEYS)));
        uint64_t step = __atomic_load_n(&steps[key], __ATOMIC_RELAXED) & ~UINT64_C(1);
        /* Pairs with the store below: one call at a time for each key. */
        if (!__atomic_compare_exchange_n(&steps[key], &step, step + 1, false, __ATOMIC_SEQ_CST,
                                         __ATOMIC_RELAXED))
            continue;
        const struct mark mark = mark_make(key, step + 1);
        CHECK((step % PHASES == RELEASED ? UtraceKeep(object, 0, key, &mark, sizeof mark)
                                         : UtraceRelease(object, key)) == TRACE_SUCCESS);
        __atomic_store_n(&steps[key], step + 2, __ATOMIC_RELEASE);
    }
}

static _Noreturn void host(int ready, uint64_t seed)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    object = mark_create("buffers", (TraceAttr){.msgNum = 40});
    for (uintptr_t number = 1; number < THREADS; number++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, churn, (void *)(seed + number)) == 0);
    CHECK(write(ready, "", 1) == 1);
    churn((void *)seed);
}

/* Returns how many records were kept. */
static uint64_t check_ring(const char *folder)
{
    struct diag diag = {.listener = print_message};
    struct input *input = input_open_path(folder, INPUT_RECORDS, &diag);
    CHECK(input);
    struct merge *merge = merge_open(input->trace, input->trace->lanes.items, input->trace->lanes.count);
    uint32_t shown[KEYS] = {0};
    bool is_kept[KEYS] = {false};
    uint64_t kept = 0;
    for (const struct record *record; (record = merge_next(merge));) {
        struct mark mark;
        CHECK(record->size == sizeof mark);
        memcpy(&mark, record->payload, sizeof mark);
        const struct mark whole = mark_make(mark.writer, mark.number);
        CHECK(mark.writer < KEYS && memcmp(&mark, &whole, sizeof mark) == 0);
        const uint64_t step = steps[mark.writer];
        const bool is_present = step % PHASES != RELEASED && mark.number == step - step % PHASES + KEEPING;
        CHECK(is_present || !record->is_kept);
        shown[mark.writer] += is_present;
        is_kept[mark.writer] |= record->is_kept;
        kept += record->is_kept;
    }
    for (uint32_t key = 0; key < KEYS; key++)
        CHECK(shown[key] <= 1 && (steps[key] % PHASES != KEPT || is_kept[key]));
    CHECK(diag.damages == 0 && diag.errors == 0);
    merge_close(merge);
    input_close(input);
    return kept;
}

static void empty_folder(const char *path)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

int main(int argc, char **argv)
{
    const char *folder = getenv("UTRACE_RING_DIR");
    CHECK(argc == 2 && folder && setenv("UTRACE_BUDGET", "1M", 1) == 0);
    steps = mmap(NULL, KEYS * sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t seed = 1, kept = 0, within_calls = 0;
    const unsigned long kills = strtoul(argv[1], NULL, 10);
    for (unsigned long done = 0; done < kills; done++) {
        int ready[2], status;
        memset(steps, 0, KEYS * sizeof *steps);
        CHECK(pipe(ready) == 0);
        const pid_t child = fork();
        if (child == 0)
            host(ready[1], seed);
        close(ready[1]);
        CHECK(read(ready[0], &(char){0}, 1) == 1 && close(ready[0]) == 0);
        usleep(draw(&seed, 1 + draw(&seed, 4000)));
        CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child && status == SIGKILL);
        kept += check_ring(folder);
        for (uint32_t key = 0; key < KEYS; key++)
            within_calls += steps[key] % 2;
        empty_folder(folder);
    }
    printf("%lu kills, which caught %" PRIu64 " calls halfway; %" PRIu64 " kept records were whole\n", kills,
           within_calls, kept);
    CHECK(kept > kills && within_calls > 0);
    return 0;
}
