#include "decoder/support/tournament.h"

#include <stdlib.h>

#include "tests/support/suite.h"

enum {
    LANES_MAX = 70
};

/* Steps of any size, up to those that no key can hold, many ties, and the latest time that there is. */
static void the_earliest_lane_wins_and_the_lowest_of_equals(void)
{
    unsigned seed = 1;
    for (size_t count = 0; count <= LANES_MAX; count++) {
        struct tournament tournament;
        REQUIRE(tournament_init(&tournament, count));
        const uint64_t *times = tournament.times;
        tournament_start(&tournament);
        for (size_t left = count; left > 0;) {
            size_t expected = 0;
            for (size_t i = 1; i < count; i++)
                expected = times[i] < times[expected] ? i : expected;
            REQUIRE(tournament_winner(&tournament) == expected);
            const uint64_t step = (uint64_t)(rand_r(&seed) % 3)
                                  << (rand_r(&seed) % 2 ? rand_r(&seed) % 64 : 0);
            const bool ends = times[expected] == TOURNAMENT_ENDED - 1;
            left -= ends;
            tournament_move_winner(&tournament, expected,
                                   ends
                                       ? TOURNAMENT_ENDED
                                       : times[expected] + MIN(step, TOURNAMENT_ENDED - 1 - times[expected]));
        }
        CU_ASSERT(tournament_winner(&tournament) >= count);
        free(tournament.times);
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
