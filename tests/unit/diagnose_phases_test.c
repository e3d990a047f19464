/* The rules on posted, failed and queued operations, on tags, and on devices that never start. */
#include "tests/support/small_job.h"

static void begin_with_tags(uint32_t count)
{
    begin(count);
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[rank].has_all_roles = true;
}

static void receive(uint32_t rank, int32_t peer, int8_t tag, uint64_t sequence, enum ut_phase phase)
{
    take(rank, (struct fake_step){0, sequence, phase, 0, peer, 1, tag, 0});
}

static void send(uint32_t rank, int32_t peer, int8_t tag, uint64_t sequence, enum ut_phase phase)
{
    take(rank, (struct fake_step){0, sequence, phase, 0, peer, 0, tag, 0});
}

static void posting_is_no_wait(void)
{
    begin_with_tags(2);
    receive(1, 0, 9, 0, UT_PHASE_POSTED);
    expect("healthy");
    CU_ASSERT(!hangs);
    receive(0, 1, 0, 0, UT_PHASE_ISSUED);
    expect("behind: rank 1");
    CU_ASSERT(hangs);
    SAYS("\"reason\":\"never_issued\"");
    SAYS("rank 1:\n  posted   receive of message 0 with tag 9 from rank 0 to rank 1");
    receive(1, 0, 9, 0, UT_PHASE_WAITING);
    expect("behind: ranks 0-1");
    SAYS("deadlock");
}

static void a_harmless_message_hides_no_other(void)
{
    begin_with_tags(2);
    send(1, 0, 0, 0, UT_PHASE_POSTED);
    for (enum ut_phase phase = UT_PHASE_POSTED; phase <= UT_PHASE_WAITING; phase++) {
        receive(0, 1, 0, 0, phase);
        receive(0, 1, 0, 1, phase);
    }
    expect("behind: rank 1");
    SAYS("never issued the send of message 1 ");
    send(1, 0, 0, 1, UT_PHASE_POSTED);
    expect("stuck: rank 1");
    SAYS("\"reason\":\"idle\"");
}

static void an_idle_rank_is_the_last_resort(void)
{
    begin_with_tags(4);
    send(1, 0, 0, 0, UT_PHASE_POSTED);
    receive(0, 1, 0, 0, UT_PHASE_ISSUED);
    run(2, 0, 0, 1);
    run(3, 0, 0, 1);
    expect("stuck: rank 1");
    dumped_ns[3] = -1;
    expect("stuck");
    receive(0, 2, 0, 0, UT_PHASE_WAITING);
    expect("behind: rank 2");
}

static void tags_and_wildcards(void)
{
    static uint32_t members[] = {0, 1, 2};
    static const struct rank_set all = {members, 3, 3};
    begin_with_tags(3);
    fake_declare(&ranks[0], 0, &all);
    send(1, 0, 5, 0, UT_PHASE_ISSUED);
    send(1, 0, 5, 0, UT_PHASE_FINISHED);
    receive(0, 1, 6, 0, UT_PHASE_ISSUED);
    expect("behind: rank 1");
    receive(0, 1, 6, 0, UT_PHASE_CANCELLED);
    expect("healthy");
    receive(0, 2, -1, 0, UT_PHASE_ISSUED);
    expect("behind: rank 2");
    receive(0, 2, -1, 0, UT_PHASE_FINISHED);
    receive(0, -1, 7, 0, UT_PHASE_ISSUED);
    expect("stuck"); /* Either of the others may be the one to send. */
    receive(1, -1, 7, 0, UT_PHASE_ISSUED);
    expect("stuck: rank 2");
}

static void a_wait_for_any_has_a_way_out(void)
{
    begin_with_tags(4);
    for (enum ut_phase phase = UT_PHASE_POSTED; phase <= UT_PHASE_WAITING_ANY; phase += 2) {
        receive(0, 1, 0, 0, phase);
        receive(0, 2, 0, 0, phase);
    }
    receive(1, 0, 0, 0, UT_PHASE_ISSUED);
    expect("behind: rank 2");
    SAYS_NOT("deadlock");
    dumped_ns[2] = -1;
    expect("undecided");
    SAYS_NOT("deadlock");
    /* The call returns, and rank 0 no longer waits for the other. */
    receive(0, 2, 0, 0, UT_PHASE_FINISHED);
    expect("behind: rank 0");
}

static void polls_count_while_they_go_on(void)
{
    begin_with_tags(3);
    receive(0, 1, 0, 0, UT_PHASE_ISSUED);
    receive(1, 2, 0, 0, UT_PHASE_POSTED);
    receive(1, 2, 0, 0, UT_PHASE_POLLING);
    expect("behind: rank 1");
    now_ns[1] = 90000 * FAKE_SECOND;
    receive(1, 2, 0, 0, UT_PHASE_POLLING);
    expect("behind: rank 2");
    CU_ASSERT(hangs);
}

/* All were killed in the end. That some went on polling does not make the others the first to die. */
static void polls_order_no_deaths(void)
{
    begin(4);
    for (uint32_t rank = 0; rank <= 3; rank++) {
        ranks[rank].host = 0;
        states[rank] = FAKE_DEAD;
        step(rank, 0, 0, UT_PHASE_POSTED);
    }
    step(1, 0, 0, UT_PHASE_WAITING);
    for (uint32_t rank = 2; rank <= 3; rank++) {
        step(rank, 0, 0, UT_PHASE_POLLING);
        now_ns[rank] = 100 * FAKE_SECOND;
        step(rank, 0, 0, UT_PHASE_POLLING);
    }
    expect("stuck: rank 0");
    SAYS("\"reason\":\"idle\"");
}

static void a_failure_is_no_end(void)
{
    begin(3);
    for (uint32_t rank = 0; rank <= 2; rank++)
        run(rank, 0, 0, 2);
    for (uint32_t rank = 0; rank <= 1; rank++) {
        issue(rank, 0, 2, 0);
        now_ns[rank] += 60 * FAKE_SECOND;
        step(rank, 0, 2, UT_PHASE_FAILED);
    }
    expect("behind: rank 2");
    SAYS("ranks 0-1 waited until it failed");
    SAYS("\"waited_ns\":60100000000");
    issue(2, 0, 2, 0);
    expect("stuck");
    SAYS("it failed on ranks 0-1");
}

static void a_size_is_compared_after_one_end_has_finished(void)
{
    begin(2);
    take(0, (struct fake_step){0, 0, UT_PHASE_ISSUED, 700, 1, 0, 0, 0});
    message(0, SIDE_SENDER, 1, 0, UT_PHASE_FINISHED);
    take(1, (struct fake_step){0, 0, UT_PHASE_ISSUED, 900, 0, 1, 0, 0});
    expect("mismatch");
    SAYS("rank 0: root=700");
    SAYS("rank 1: root=900");
    ranks[1].lanes[1].records.items[0].step.root = 700;
    expect("stuck");
}

static void a_device_that_never_started(void)
{
    begin(5);
    for (uint32_t rank = 0; rank <= 3; rank++) {
        for (enum ut_phase phase = UT_PHASE_ISSUED; phase <= UT_PHASE_FINISHED; phase++)
            step(rank, 0, 0, phase);
        issue(rank, 0, 1, 0);
        if (rank != 2)
            step(rank, 0, 1, UT_PHASE_STARTED);
    }
    expect("stuck: rank 2");
    SAYS("\"reason\":\"not_started\"");
    /* Its device is busy with an operation of another group, which waits for rank 4. */
    run(4, 1, 0, 1);
    step(2, 1, 1, UT_PHASE_STARTED);
    expect("stuck: rank 4; behind: rank 4");
}

static void a_call_with_unknown_partners_is_not_idleness(void)
{
    begin(2);
    for (uint32_t rank = 0; rank <= 1; rank++)
        run(rank, 0, 0, 2);
    issue(0, 0, 2, 0);
    step(1, 0, 0, UT_PHASE_ENTERED);
    expect("undecided");
    SAYS("may be waiting in a call whose partners are not recorded");
    SAYS("\"in_unrecorded_call\":[1]");
    step(1, 0, 0, UT_PHASE_LEFT);
    expect("behind: rank 1");
}

static void ends_that_are_not_recorded(void)
{
    begin(3);
    for (uint64_t sequence = 0; sequence < 5; sequence++) {
        for (uint32_t rank = 0; rank <= 2; rank++)
            step(rank, 0, sequence, UT_PHASE_QUEUED);
    }
    expect("undecided");
    SAYS("its end is not recorded");
    for (uint64_t sequence = 5; sequence < 9; sequence++) {
        step(0, 0, sequence, UT_PHASE_QUEUED);
        step(1, 0, sequence, UT_PHASE_QUEUED);
    }
    expect("behind: rank 2");
    SAYS("never issued operation 5 ");
    SAYS("\"reason\":\"behind_or_waiting\"");
    dumped_ns[1] = -1;
    expect("undecided");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(posting_is_no_wait),
        TEST(a_harmless_message_hides_no_other),
        TEST(an_idle_rank_is_the_last_resort),
        TEST(tags_and_wildcards),
        TEST(a_wait_for_any_has_a_way_out),
        TEST(polls_count_while_they_go_on),
        TEST(polls_order_no_deaths),
        TEST(a_failure_is_no_end),
        TEST(a_size_is_compared_after_one_end_has_finished),
        TEST(a_device_that_never_started),
        TEST(a_call_with_unknown_partners_is_not_idleness),
        TEST(ends_that_are_not_recorded),
        CU_TEST_INFO_NULL,
    };
    return suite_run("diagnose phases", tests);
}
