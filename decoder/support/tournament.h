/*
 * Merges numbered streams by time. Each item costs one fixed path of comparisons with no branch, a third of
 * what a heap takes. Of equal times, the lower number comes first.
 */
#ifndef UTRACE_SUPPORT_TOURNAMENT_H
#define UTRACE_SUPPORT_TOURNAMENT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#define TOURNAMENT_ENDED UINT64_MAX

/* A key is a time after `base`, above a number. A time too far ahead has the key UINT64_MAX. Free `times`. */
struct tournament {
    size_t count;
    uint64_t *times;  /* By number. */
    uint64_t *losers; /* Keys, as a binary tree from 1 on. The winner is at 0. */
    uint64_t base;
    uint64_t reach;
    uint64_t scale; /* A power of two above every number. */
};

/* False for want of memory. Then set each stream's first time, and start it. */
bool tournament_init(struct tournament *tournament, size_t count);
void tournament_start(struct tournament *tournament);

/* At least `count` once all have ended. */
static inline size_t tournament_winner(const struct tournament *tournament)
{
    return tournament->losers[0] & (tournament->scale - 1);
}

static inline uint64_t tournament_key(const struct tournament *tournament, size_t number)
{
    const uint64_t ahead = tournament->times[number] - tournament->base;
    return ahead < tournament->reach ? ahead * tournament->scale + number : UINT64_MAX;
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
