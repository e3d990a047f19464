/* A small made-up job that a test writes step by step, and what the diagnosis says of it. */
#ifndef UTRACE_TESTS_SMALL_JOB_H
#define UTRACE_TESTS_SMALL_JOB_H

#include "decoder/analysis/diagnose/diagnosis.h"
#include "tests/support/fake_rank.h"
#include "tests/support/suite.h"

enum {
    RANKS = 32
};

extern struct fake_rank ranks[RANKS];
extern int64_t now_ns[RANKS];
extern int64_t dumped_ns[RANKS]; /* 0 for long after the end; -1 for never. */
extern enum fake_state states[RANKS];
extern int64_t killed_ns; /* When all are dumped again, dead; or 0. */
extern unsigned lane;
extern struct diagnosis_options options;
extern char *text; /* All forms of the last diagnosis. */
extern bool hangs; /* Whether it found the job hung for a minute. */

void begin(uint32_t count);

/* Each step takes 0.1 s. */
void take(uint32_t rank, struct fake_step step);
void step(uint32_t rank, uint64_t group, uint64_t sequence, enum ut_phase phase);
void issue(uint32_t rank, uint64_t group, uint64_t sequence, uint32_t root);
void run(uint32_t rank, uint64_t group, uint64_t first, uint64_t end);
void message(uint32_t rank, enum side side, int32_t peer, uint64_t sequence, enum ut_phase phase);

/* `expected` has "VERDICT", or "VERDICT: SUSPECTS", for each group. */
void expect(const char *expected);

#define SAYS(words) CU_ASSERT(strstr(text, words) != NULL)
#define SAYS_NOT(words) CU_ASSERT(strstr(text, words) == NULL)

#endif
