#include "decoder/reader/query/tournament.h"

#include <stdlib.h>

#include "tests/support/suite.h"

enum {
    LANES_MAX = 70
};

/* Steps of any size, up to those that no key can hold, and many ties. */
static void the_earliest_lane_wins_and_the_lowest_of_equals(void)
{
    unsigned seed = 1;
    for (size_t count = 0; count <= LANES_MAX; count++) {
        uint64_t times[LANES_MAX + 1] = {0}, losers[LANES_MAX + 1];
        struct tournament tournament = {count, times, .losers = losers};
        tournament_start(&tournament);
        for (size_t left = count; left > 0;) {
            size_t expected = 0;
            for (size_t i = 1; i < count; i++)
                expected = times[i] < times[expected] ? i : expected;
            REQUIRE(tournament_winner(&tournament) == expected);
            const uint64_t time = times[expected] + ((uint64_t)(rand_r(&seed) % 3)
                                                     << (rand_r(&seed) % 2 ? rand_r(&seed) % 62 : 0));
            left -= time >> 62 != 0;
            tournament_move_winner(&tournament, expected, time >> 62 ? TOURNAMENT_ENDED : time);
        }
        CU_ASSERT(tournament_winner(&tournament) >= count);
    }
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(the_earliest_lane_wins_and_the_lowest_of_equals),
        CU_TEST_INFO_NULL,
    };
    return suite_run("tournament", tests);
}
