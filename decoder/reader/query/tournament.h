/*
 * Whose turn it is among a fixed number of lanes. Each record costs one fixed path of comparisons with no
 * branch, a third of what a heap takes. Of equal times, the lower number comes first.
 */
#ifndef UTRACE_READER_QUERY_TOURNAMENT_H
#define UTRACE_READER_QUERY_TOURNAMENT_H

#include <stdint.h>
#include <sys/param.h>

#define TOURNAMENT_ENDED UINT64_MAX

/* A key is a time after `base`, above a number. A time too far ahead has the key UINT64_MAX. */
struct tournament {
    size_t count;
    uint64_t *times;  /* By number. */
    uint64_t *losers; /* Keys, as a binary tree from 1 on. The winner is at 0. */
    uint64_t base;
    uint64_t reach;
    uint64_t scale; /* A power of two above every number. */
};

static inline uint64_t tournament_key(const struct tournament *tournament, size_t number)
{
    const uint64_t ahead = tournament->times[number] - tournament->base;
    return ahead < tournament->reach ? ahead * tournament->scale + number : UINT64_MAX;
}

static inline uint64_t tournament_play(struct tournament *tournament, size_t at)
{
    if (at >= tournament->count)
        return tournament_key(tournament, at - tournament->count);
    const uint64_t left = tournament_play(tournament, 2 * at),
                   right = tournament_play(tournament, 2 * at + 1);
    tournament->losers[at] = MAX(left, right);
    return MIN(left, right);
}

/* Call it once the first three members are set, with times below 2^62. There is room for `count` + 1 losers.
 */
static __attribute__((noinline, cold, unused)) void tournament_start(struct tournament *tournament)
{
    tournament->base = UINT64_C(1) << 62;
    for (size_t i = 0; i < tournament->count; i++)
        tournament->base = MIN(tournament->base, tournament->times[i]);
    tournament->scale = UINT64_C(2) << (63 - __builtin_clzll(tournament->count | 1));
    tournament->reach = UINT64_MAX / tournament->scale;
    tournament->losers[0] = tournament->count > 0 ? tournament_play(tournament, 1) : UINT64_MAX;
}

/* At least `count` once all have ended. */
static inline size_t tournament_winner(const struct tournament *tournament)
{
    return tournament->losers[0] & (tournament->scale - 1);
}

/* The time is no earlier than its last, or TOURNAMENT_ENDED. */
static inline void tournament_move_winner(struct tournament *tournament, size_t winner, uint64_t time)
{
    tournament->times[winner] = time;
    uint64_t key = tournament_key(tournament, winner), *const losers = tournament->losers;
    for (size_t at = (tournament->count + winner) / 2; at > 0; at /= 2) {
        const uint64_t other = losers[at], lesser = MIN(key, other);
        losers[at] = key ^ other ^ lesser;
        key = lesser;
    }
    losers[0] = key;
    if (key == UINT64_MAX)
        tournament_start(tournament);
}

#endif
