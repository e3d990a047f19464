/* One small job for each rule of the diagnosis. */
#include "tests/support/small_job.h"

static void rank_lists_are_compact(void)
{
    struct rank_set set = {0};
    for (uint32_t rank = 0; rank <= 1023; rank++)
        REQUIRE(rank == 6 || ARRAY_PUSH(&set, rank));
    CU_ASSERT_STRING_EQUAL(RANK_TEXT(&set), "ranks 0-5,7-1023");
    for (uint32_t rank = 0; rank <= 1022; rank++)
        set.items[rank] = RANKS_MAX - 3000 + 2 * rank;
    CU_ASSERT_STRING_EQUAL(RANK_TEXT(&set), "ranks 1045576,1045578,...,1047620");
    for (uint32_t i = 0; i < set.count; i++)
        set.items[i] = i * (i + 3);
    CU_ASSERT(strstr(RANK_TEXT(&set), "ranks 0,4,10,18,") && strstr(RANK_TEXT(&set), " and 840 more"));
    free(set.items);
}

static void a_majority_can_be_behind(void)
{
    begin(32);
    for (uint32_t rank = 0; rank <= 31; rank++)
        run(rank, 0, 0, 100);
    expect("healthy");
    issue(4, 0, 100, 0);
    issue(9, 0, 100, 0);
    expect("behind: ranks 0-3,5-8,10-31");
    SAYS("suspect rank 31 (host node31, pid 410): alive");
    dumped_ns[0] = -1;
    expect("behind: ranks 1-3,5-8,10-31");
}

static void stuck_blames_nobody(void)
{
    begin(4);
    for (uint32_t rank = 0; rank <= 3; rank++) {
        run(rank, 0, 0, 3);
        issue(rank, 0, 3, 0);
    }
    issue(1, 0, 4, 0); /* Queued behind it. */
    expect("stuck");
    SAYS("all members issued operation 3 of group 0, and none finished it.");
    states[2] = FAKE_STOPPED;
    expect("stuck: rank 2");
    SAYS("rank 2 (host node2, pid 120) is stopped in operation 3");
    states[2] = FAKE_ALIVE;
    dumped_ns[3] = -1;
    expect("undecided");
}

static void the_last_in_an_operation_is_behind_in_the_next(void)
{
    begin(4);
    for (uint32_t rank = 0; rank <= 3; rank++)
        issue(rank, 0, 0, 0);
    for (uint32_t rank = 0; rank <= 1; rank++) {
        step(rank, 0, 0, UT_PHASE_FINISHED);
        issue(rank, 0, 1, 0);
    }
    expect("stuck"); /* Either of ranks 2 and 3 may be waiting for the other. */
    states[3] = FAKE_STOPPED;
    expect("stuck: rank 3");
    states[3] = FAKE_ALIVE;
    step(3, 0, 0, UT_PHASE_FINISHED);
    issue(3, 0, 1, 0);
    expect("behind: rank 2");
}

static void smaller_camps_are_blamed(void)
{
    static const uint32_t roots[] = {1, 2, 2, 0, 0, 0, 0, 0};
    begin(8);
    for (uint32_t rank = 0; rank <= 7; rank++)
        issue(rank, 0, 0, roots[rank]);
    expect("mismatch: ranks 0-2");
    for (uint32_t rank = 5; rank <= 7; rank++)
        dumped_ns[rank] = -1;
    expect("mismatch");

    begin(2);
    for (uint32_t rank = 0; rank <= 1; rank++)
        issue(rank, 0, 0, rank);
    expect("mismatch");
    SAYS("no camp is surely the smaller");
}

static void a_mismatch_that_all_got_past(void)
{
    begin(4);
    for (uint32_t rank = 0; rank <= 3; rank++) {
        issue(rank, 0, 0, rank == 2);
        step(rank, 0, 0, UT_PHASE_FINISHED);
    }
    expect("mismatch: rank 2");
    for (uint32_t rank = 0; rank <= 2; rank++)
        issue(rank, 0, 1, 0);
    expect("behind: rank 3");
    SAYS("ranks also disagree on operation 0");
    issue(3, 0, 1, 0);
    expect("mismatch: rank 2");
}

static void waits_are_followed(void)
{
    begin(4);
    for (uint32_t rank = 0; rank <= 2; rank++) {
        run(rank, rank, 0, 1);
        run(rank + 1, rank, 0, 1);
    }
    for (uint32_t rank = 0; rank <= 2; rank++)
        issue(rank, rank, 1, 0);
    expect("behind: rank 3; behind: rank 3; behind: rank 3");
    dumped_ns[3] = -1;
    expect("behind; behind; undecided");
    dumped_ns[3] = 0;
    issue(3, 2, 1, 0);
    expect("behind; behind; stuck");
}

static void run_both_groups(uint32_t count, uint64_t rounds)
{
    begin(count);
    for (uint64_t round = 0; round < rounds; round++) {
        for (uint32_t rank = 0; rank < count; rank++) {
            run(rank, 0, round, round + 1);
            run(rank, 1, round, round + 1);
        }
    }
    for (uint32_t rank = 0; rank < count; rank++)
        issue(rank, rank == 1, rounds, 0);
}

static void deadlocks(void)
{
    run_both_groups(8, 1);
    expect("behind: rank 1; behind: rank 1");
    SAYS("deadlock: ");
    run_both_groups(2, 3);
    expect("behind: rank 1; behind: rank 1");
    run_both_groups(2, 1);
    expect("behind: ranks 0-1; behind: ranks 0-1");
    run_both_groups(2, 3);
    for (uint32_t rank = 0; rank <= 1; rank++)
        ranks[rank].slot_count = 5;
    expect("behind; behind");
    SAYS("Nobody is blamed: deadlock: ");
}

static void messages_are_waits(void)
{
    begin(4);
    for (uint32_t rank = 0; rank <= 2; rank++)
        message(rank, SIDE_RECEIVER, (int32_t)rank + 1, 0, UT_PHASE_ISSUED);
    expect("behind: rank 3");
    SAYS("never issued the send of message 0 from rank 3 to rank 2");
    message(3, SIDE_RECEIVER, 0, 0, UT_PHASE_ISSUED);
    expect("behind: ranks 0-3");
    SAYS("deadlock: ");

    begin(2);
    message(0, SIDE_SENDER, 1, 0, UT_PHASE_ISSUED);
    expect("behind: rank 1");
    message(1, SIDE_RECEIVER, -1, 0, UT_PHASE_ISSUED);
    expect("stuck");
    SAYS("from any rank");
}

static void messages_that_each_rank_numbers_itself(void)
{
    begin(2);
    for (enum ut_phase phase = UT_PHASE_ISSUED; phase <= UT_PHASE_FINISHED; phase++) {
        message(0, SIDE_SENDER, 1, 7, phase);
        message(1, SIDE_RECEIVER, 0, 3, phase);
    }
    expect("healthy");
    message(1, SIDE_RECEIVER, 0, 7, UT_PHASE_ISSUED);
    expect("behind: rank 0");
    message(0, SIDE_SENDER, 1, 9, UT_PHASE_ISSUED);
    expect("stuck");
}

static void finished_channels_of_a_busy_rank_still_count(void)
{
    begin(2);
    ranks[0].slot_count = ranks[1].slot_count = 1024;
    for (enum ut_phase phase = UT_PHASE_ISSUED; phase <= UT_PHASE_FINISHED; phase++) {
        for (int32_t peer = 1; peer < 100; peer++)
            message(0, SIDE_SENDER, peer, 0, phase);
    }
    expect("healthy");
    message(1, SIDE_RECEIVER, 0, 0, UT_PHASE_ISSUED);
    expect("stuck");
    message(1, SIDE_RECEIVER, 0, 0, UT_PHASE_FINISHED);
    message(1, SIDE_RECEIVER, 0, 1, UT_PHASE_ISSUED);
    expect("behind: rank 0");
}

static void ends_in_a_shorter_lane_are_not_missed(void)
{
    begin(2);
    for (uint32_t rank = 0; rank <= 1; rank++) {
        for (uint64_t sequence = 0; sequence < 200; sequence++) {
            for (enum ut_phase phase = UT_PHASE_ISSUED; phase <= UT_PHASE_FINISHED; phase++) {
                lane = phase == UT_PHASE_ISSUED ? 1 : 2;
                step(rank, 0, sequence, phase);
            }
        }
    }
    expect("healthy");
    issue(0, 0, 200, 0);
    expect("behind: rank 1");
}

static void lost_issues_are_not_taken_for_none(void)
{
    begin(2);
    for (uint32_t rank = 0; rank <= 1; rank++) {
        run(rank, 0, 0, 3);
        lane = rank + 1;
        issue(rank, 0, 3, 0);
        lane = 1;
    }
    ranks[1].lanes[2].is_reclaimed = true;
    expect("undecided");
    ranks[1].lanes[2].is_reclaimed = false;
    lane = 2;
    run(1, 1, 0, 40);
    expect("undecided; healthy");
    SAYS("records were overwritten on rank 1");

    begin(2);
    lane = 0;
    for (uint32_t rank = 0; rank <= 1; rank++)
        run(rank, 0, 0, 3);
    issue(0, 0, 3, 0);
    ranks[1].dropped_records = 1;
    expect("undecided");
}

static void an_older_dump_is_not_behind(void)
{
    begin(3);
    for (uint32_t rank = 0; rank <= 2; rank++)
        run(rank, 0, 0, 1000);
    for (uint32_t rank = 0; rank <= 1; rank++)
        issue(rank, 0, 1000, 0);
    for (states[1] = FAKE_ALIVE; states[1] <= FAKE_REPORTING; states[1] += FAKE_REPORTING) {
        for (dumped_ns[1] = 50 * FAKE_MS; dumped_ns[1] < 199 * FAKE_SECOND; dumped_ns[1] += 9900 * FAKE_MS)
            expect("behind: rank 2");
    }
    states[1] = FAKE_ALIVE;
    dumped_ns[1] = 100 * FAKE_SECOND;
    issue(2, 0, 1000, 0);
    expect("undecided");
    dumped_ns[1] = 200 * FAKE_SECOND + 50 * FAKE_MS;
    expect("undecided");
    SAYS("early dump    rank 1");
    states[1] = FAKE_DEAD;
    expect("behind: rank 1");
}

static void one_number_for_several_groups(void)
{
    static uint32_t members[] = {0, 1, 2, 3};
    static const struct rank_set pairs[] = {{members, 2, 2}, {members + 2, 2, 2}};
    begin(4);
    for (uint32_t rank = 0; rank <= 3; rank++) {
        fake_declare(&ranks[rank], 7, &pairs[rank / 2]);
        run(rank, 7, 0, 3 + rank / 2);
    }
    issue(2, 7, 4, 0);
    expect("healthy; behind: rank 3");
}

static void odd_numberings(void)
{
    begin(3);
    for (uint32_t rank = 0; rank <= 2; rank++) {
        for (uint64_t i = 0; i < 20; i++)
            run(rank, 0, i * i * 100000, i * i * 100000 + 1);
        issue(rank, 0, UINT64_MAX - (rank != 1), 0);
    }
    expect("behind: rank 1");

    begin(2);
    for (uint32_t rank = 0; rank <= 1; rank++) {
        ranks[rank].slot_count = 4096;
        for (uint64_t i = 0; i < 1000; i++)
            step(rank, 0, i, UT_PHASE_ISSUED);
        for (uint64_t i = 0; i < 1000; i++)
            step(rank, 0, i * 7 % 1000, UT_PHASE_FINISHED);
    }
    expect("healthy");
    issue(0, 0, 0, 1);
    expect("undecided");
    SAYS("its sequence numbers repeat");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(rank_lists_are_compact),
        TEST(a_majority_can_be_behind),
        TEST(stuck_blames_nobody),
        TEST(the_last_in_an_operation_is_behind_in_the_next),
        TEST(smaller_camps_are_blamed),
        TEST(a_mismatch_that_all_got_past),
        TEST(waits_are_followed),
        TEST(deadlocks),
        TEST(messages_are_waits),
        TEST(messages_that_each_rank_numbers_itself),
        TEST(finished_channels_of_a_busy_rank_still_count),
        TEST(ends_in_a_shorter_lane_are_not_missed),
        TEST(lost_issues_are_not_taken_for_none),
        TEST(an_older_dump_is_not_behind),
        TEST(one_number_for_several_groups),
        TEST(odd_numberings),
        CU_TEST_INFO_NULL,
    };
    return suite_run("diagnose", tests);
}
