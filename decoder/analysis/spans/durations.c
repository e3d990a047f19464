#include "decoder/analysis/spans/durations.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    STEP_BITS = 7, /* A doubling is divided into so many bits' worth of buckets. */
    STEPS = 1 << STEP_BITS,
};

static uint32_t bucket_of(uint64_t ns)
{
    const unsigned shift = 63U - (unsigned)__builtin_clzll(ns | STEPS) - STEP_BITS;
    return shift * STEPS + (uint32_t)(ns >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
    const unsigned shift = bucket < 2 * STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS) << shift) + ((UINT64_C(1) << shift) >> 1);
}

static bool widen(struct durations *durations, uint32_t bucket)
{
    const uint32_t old_first = durations->size > 0 ? durations->first : bucket;
    const uint32_t first = MIN(old_first, bucket),
                   size = MAX(old_first + durations->size, bucket + 1) - first;
    uint64_t *buckets = calloc((size_t)size + 1, sizeof *buckets);
    if (!buckets)
        return false;
    if (durations->size > 0)
        memcpy(buckets + (old_first - first), durations->buckets, durations->size * sizeof *buckets);
    free(durations->buckets);
    durations->buckets = buckets;
    durations->first = first;
    durations->size = size;
    return true;
}

bool durations_add(struct durations *durations, uint64_t ns)
{
    const uint32_t bucket = bucket_of(ns);
    if (bucket - durations->first >= durations->size && !widen(durations, bucket))
        return false;
    durations->buckets[bucket - durations->first]++;
    durations->min_ns = durations->count++ == 0 ? ns : MIN(durations->min_ns, ns);
    durations->max_ns = MAX(durations->max_ns, ns);
    durations->total_ns += ns;
    return true;
}

uint64_t durations_percentile(const struct durations *durations, unsigned percent)
{
    const uint64_t rank = (uint64_t)(((unsigned __int128)durations->count * percent + 99) / 100);
    uint32_t place = 0;
    for (uint64_t seen = durations->buckets[0]; seen < rank;)
        seen += durations->buckets[++place];
    const uint64_t middle = middle_of(durations->first + place);
    return rank == durations->count ? durations->max_ns
                                    : MAX(durations->min_ns, MIN(middle, durations->max_ns));
}
