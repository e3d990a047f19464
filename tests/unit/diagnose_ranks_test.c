/* The rules on ranks that die or are slow, and on which process is which rank. */
#include <signal.h>

#include "tests/support/small_job.h"

static void hang_all(uint32_t count)
{
    begin(count);
    for (uint32_t rank = 0; rank < count; rank++) {
        run(rank, 0, 0, 3);
        issue(rank, 0, 3, 0);
    }
}

static void end(uint32_t rank, uint32_t signal, int64_t after_ns)
{
    states[rank] = FAKE_DEAD;
    ranks[rank].signal = signal;
    ranks[rank].signal_ns = now_ns[rank] + after_ns;
}

static void the_first_death_counts(void)
{
    hang_all(4);
    end(1, 0, 0);
    expect("stuck: rank 1");
    SAYS("\"reason\":\"died\",\"state\":\"dead\",\"silent_ns\":null");
    end(0, SIGTERM, 100 * FAKE_MS);
    end(2, SIGABRT, 600 * FAKE_SECOND);
    step(3, 0, 3, UT_PHASE_FAILED);
    end(3, 0, 0);
    expect("stuck: rank 1");

    hang_all(4);
    for (uint32_t rank = 0; rank <= 3; rank++)
        end(rank, 0, 0);
    expect("stuck");
    ranks[3].exit_status = 1;
    expect("stuck: rank 3");
    end(2, SIGSEGV, 0);
    expect("stuck: rank 2");
    ranks[1].host = ranks[2].host;
    end(1, SIGBUS, FAKE_MS);
    expect("stuck: rank 2");
}

/* All are gone without a word, but the others' heartbeats went on. */
static void the_last_sign_of_life_orders_deaths(void)
{
    hang_all(3);
    for (uint32_t rank = 0; rank <= 2; rank++) {
        fake_record(&ranks[rank], 2,
                    (struct fake_record){.time_ns = (rank == 1 ? 2 : 30) * FAKE_SECOND, .is_noise = true});
        end(rank, 0, 0);
    }
    expect("stuck: rank 1");
    fake_record(&ranks[1], 2, (struct fake_record){.time_ns = 29 * FAKE_SECOND, .is_noise = true});
    expect("stuck");
}

static void a_dump_between_the_deaths_orders_them(void)
{
    hang_all(4);
    for (uint32_t rank = 0; rank <= 3; rank++) {
        ranks[rank].host = 0;
        dumped_ns[rank] = now_ns[rank] + (10 + rank) * FAKE_MS;
    }
    end(2, 0, 0);
    killed_ns = 5 * FAKE_SECOND;
    expect("stuck: rank 2");
    /* Another node is dumped only once the launcher has ended its ranks. */
    ranks[3].host = 1;
    dumped_ns[3] = -1;
    expect("stuck: rank 2");
}

static void a_watchdog_that_fires_first_is_no_cause(void)
{
    hang_all(4);
    end(2, SIGABRT, 600 * FAKE_SECOND);
    expect("stuck");
    for (uint32_t rank = 0; rank <= 1; rank++)
        end(rank, SIGTERM, 601 * FAKE_SECOND);
    expect("stuck");

    hang_all(4);
    step(0, 0, 3, UT_PHASE_FAILED);
    for (uint32_t rank = 0; rank <= 3; rank++)
        end(rank, 0, 0);
    expect("stuck");
}

static void a_death_decides_nothing_else(void)
{
    hang_all(4);
    ranks[3].lanes[1].records.count--;
    end(1, 0, 0);
    expect("behind: rank 3");
    /* Unless that rank was on its way when the launcher ended it. */
    end(3, SIGTERM, 0);
    expect("behind: rank 1");
    SAYS("rank 1 (host node1, pid 110) died in operation 3");
}

static void slow_is_not_hung(void)
{
    begin(2);
    for (uint32_t rank = 0; rank <= 1; rank++) {
        run(rank, 0, 0, 2);
        now_ns[rank] += 10 * FAKE_SECOND;
        run(rank, 0, 2, 4);
        dumped_ns[rank] = now_ns[rank] + 5 * FAKE_SECOND;
    }
    issue(0, 0, 4, 0);
    expect("behind: rank 1");
    SAYS("Slow, not hung: rank 1 ");
    SAYS("\"state\":\"slow\",\"silent_ns\":5000000000,\"usual_gap_ns\":10100000000");
    SAYS("\"waited_ns\":4900000000");
    CU_ASSERT(!hangs);
    dumped_ns[0] = dumped_ns[1] = 0;
    expect("behind: rank 1");
    SAYS("\"state\":\"hung\"");
}

/* All members leave a millisecond after the last has come. */
static void meet(uint64_t group, uint64_t sequence, uint32_t first, uint32_t second)
{
    const int64_t end_ns = (now_ns[first] > now_ns[second] ? now_ns[first] : now_ns[second]) + FAKE_MS;
    for (uint32_t rank = first; rank <= second; rank += second - first) {
        struct fake_record record = {now_ns[rank], false, {group, sequence, UT_PHASE_ISSUED, 0, -1, 0, 0, 0}};
        fake_record(&ranks[rank], 1, record);
        record.time_ns = now_ns[rank] = end_ns;
        record.step.phase = UT_PHASE_FINISHED;
        fake_record(&ranks[rank], 1, record);
    }
}

/* Rank 2 makes rank 3 late for rank 1, and rank 0 has one long hiccup. */
static void stragglers_are_late_by_their_own_doing(void)
{
    begin(4);
    for (uint64_t round = 0; round < 12; round++) {
        for (uint32_t rank = 0; rank <= 3; rank++) {
            ranks[rank].start_ns = rank * 7 * FAKE_SECOND;
            now_ns[rank] += (rank == 2 ? 50 : rank == 0 && round == 5 ? 5000 : 10) * FAKE_MS;
        }
        meet(0, round, 0, 1);
        meet(1, round, 2, 3);
        meet(2, round, 0, 2);
        meet(3, round, 1, 3);
    }
    expect("healthy; healthy; healthy; healthy");
    SAYS("rank 2 (host node2, pid 120) is latest: typically 40ms after the others");
    SAYS("{\"rank\":2,\"late_ns\":40000000,");
    SAYS("{\"rank\":3,\"late_ns\":0,");
    SAYS("{\"rank\":0,\"late_ns\":0,");
}

static void ranks_with_the_same_pending_operations_are_folded(void)
{
    hang_all(6);
    ranks[4].lanes[1].records.count--;
    expect("behind: rank 4");
    SAYS("ranks 0-3,5:\n  waiting  operation 3 of group 0: root=0\nrank 4: nothing\n");
}

static void the_live_attempt_goes_first(void)
{
    begin(4);
    for (uint32_t process = 0; process <= 3; process++) {
        ranks[process].rank = process % 2;
        ranks[process].world_size = 2;
        ranks[process].attempt = process < 2 ? 2 : 0;
        states[process] = process < 2 ? FAKE_DEAD : FAKE_ALIVE;
        run(process, 0, 0, 2);
    }
    issue(0, 0, 2, 0);
    issue(3, 0, 2, 0);
    expect("behind: rank 0");
    options.attempt = "2";
    expect("behind: rank 1");
}

static void join(uint32_t process, size_t place, uint64_t group, uint32_t member, uint32_t size)
{
    ranks[process].has_all_roles = true;
    ranks[process].memberships[place] = (struct ut_membership){{group, ""}, member, size};
}

static void peers_within_a_joined_group(void)
{
    begin(4);
    join(3, 0, 7, 0, 3);
    join(1, 0, 7, 1, 3);
    join(2, 0, 7, 2, 3);
    take(3, (struct fake_step){7, 0, UT_PHASE_ISSUED, 0, 1, 1, 0, 0});
    expect("behind: rank 1");
    SAYS("from rank 1 to rank 3");
    SAYS("\"membership\":\"declared\",\"members\":[1,2,3]");
    dumped_ns[1] = -1;
    expect("undecided");
    SAYS("\"sender\":null,\"receiver\":3");
}

static void several_ranks_in_a_process(void)
{
    begin(2);
    for (uint8_t member = 0; member <= 3; member++) {
        join(member / 2, member % 2, 7, member, 4);
        join(member / 2, 2 + member % 2, 8 + member / 2, member % 2, 2);
        if (member != 2 && member != 3)
            take(member / 2, (struct fake_step){7, 0, UT_PHASE_ISSUED, 0, -1, 0, 0, member});
    }
    expect("behind: ranks 2-3");
    take(1, (struct fake_step){9, 0, UT_PHASE_ISSUED, 0, -1, 0, 0, 0});
    expect("behind: rank 3; behind: rank 3");
    SAYS("rank 3 (host node1, pid 110) never issued");
    ranks[0].rank = ranks[1].rank = UINT32_MAX;
    expect("behind: rank 3; behind: rank 3");
}

/* What one node sees of ranks that disagree, or wait for each other, may be the smaller part. */
static void a_partial_view_blames_no_camp(void)
{
    begin(16);
    for (uint32_t rank = 0; rank <= 15; rank++) {
        run(rank, 0, 0, 1);
        run(rank, 1, 0, 1);
        issue(rank, rank >= 3, 1, 0);
        dumped_ns[rank] = rank < 4 ? 0 : -1;
    }
    expect("behind; behind");
    memset(dumped_ns, 0, sizeof dumped_ns);
    expect("behind: ranks 0-2; behind: ranks 0-2");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(the_first_death_counts),
        TEST(the_last_sign_of_life_orders_deaths),
        TEST(a_dump_between_the_deaths_orders_them),
        TEST(a_watchdog_that_fires_first_is_no_cause),
        TEST(a_death_decides_nothing_else),
        TEST(slow_is_not_hung),
        TEST(stragglers_are_late_by_their_own_doing),
        TEST(ranks_with_the_same_pending_operations_are_folded),
        TEST(the_live_attempt_goes_first),
        TEST(peers_within_a_joined_group),
        TEST(several_ranks_in_a_process),
        TEST(a_partial_view_blames_no_camp),
        CU_TEST_INFO_NULL,
    };
    return suite_run("diagnose ranks", tests);
}
