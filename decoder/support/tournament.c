#include "decoder/support/tournament.h"

#include <stdlib.h>

bool tournament_init(struct tournament *tournament, size_t count)
{
    uint64_t *times = calloc(2 * count + 1, sizeof *times);
    const uint64_t scale = UINT64_C(2) << (63 - __builtin_clzll(count | 1));
    if (times)
        *tournament = (struct tournament){count, times, times + count, .reach = UINT64_MAX / scale, scale};
    return times != NULL;
}

static uint64_t play(struct tournament *tournament, size_t at)
{
    if (at >= tournament->count)
        return tournament_key(tournament, at - tournament->count);
    const uint64_t left = play(tournament, 2 * at), right = play(tournament, 2 * at + 1);
    tournament->losers[at] = MAX(left, right);
    return MIN(left, right);
}

void tournament_start(struct tournament *tournament)
{
    tournament->base = TOURNAMENT_ENDED - tournament->reach;
    for (size_t i = 0; i < tournament->count; i++)
        tournament->base = MIN(tournament->base, tournament->times[i]);
    tournament->losers[0] = tournament->count > 0 ? play(tournament, 1) : UINT64_MAX;
}
