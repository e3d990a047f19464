/*
 * usage: diagnose_input FOLDER behind|mismatch RANKS
 * Writes the dumps of so many ranks with 2,000 records each. They form rows of 8 and 8 columns, and one rank
 * hangs them.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/fake_rank.h"

enum {
    RECORDS = 2000,
    ROW_SIZE = 8,
    CULPRIT = 4711,
    ROUNDS = 260, /* Enough to wrap. */
    FIRST_ROW = 1 + ROW_SIZE,
};

static void record(struct fake_rank *rank, uint64_t group, uint64_t sequence, uint32_t phase, uint32_t root)
{
    const uint64_t count = rank->lanes[1].records.count;
    const int64_t jitter_ns = (int64_t)((count + 1) * (rank->rank + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 46);
    const struct fake_step step = {group, sequence, phase, root, FAKE_COLLECTIVE, 0, 0, 0};
    fake_record(rank, 1, (struct fake_record){(int64_t)count * FAKE_MS + jitter_ns, false, step});
}

/* Behind: the culprit's row waits for it, and the columns for that row. Mismatch: all wait in the world. */
static void run(struct fake_rank *rank, bool has_mismatch)
{
    const uint64_t row = FIRST_ROW + rank->rank / ROW_SIZE, column = 1 + rank->rank % ROW_SIZE;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const uint64_t groups[] = {row, row, column, 0},
                       sequences[] = {2 * round, 2 * round + 1, round, round};
        for (size_t i = 0; i < COUNT_OF(groups); i++) {
            const bool is_last_round = round == ROUNDS - 1;
            if (is_last_round && !has_mismatch && rank->rank == CULPRIT)
                return;
            record(rank, groups[i], sequences[i], 0, is_last_round && i == 3 && rank->rank == CULPRIT);
            if (is_last_round && (has_mismatch ? i == 3 : i == 2 || row == FIRST_ROW + CULPRIT / ROW_SIZE))
                return;
            record(rank, groups[i], sequences[i], 2, 0);
        }
    }
}

int main(int argc, char **argv)
{
    const uint32_t count = argc == 4 ? (uint32_t)strtoul(argv[3], NULL, 10) : 0;
    for (uint32_t number = 0; number < count; number++) {
        struct fake_rank rank = {.rank = number,
                                 .world_size = count,
                                 .job = "bench",
                                 .host = number / ROW_SIZE,
                                 .pid = 100 + 2 * number,
                                 .slot_count = RECORDS};
        run(&rank, strcmp(argv[2], "mismatch") == 0);
        char path[4096];
        snprintf(path, sizeof path, "%s/%u.utrace", argv[1], number);
        fake_save(fake_dump(&rank, 600 * FAKE_SECOND, FAKE_ALIVE), path);
        fake_release(&rank);
    }
    return count > CULPRIT ? 0 : 2;
}
