/* Percentiles of any number of durations, within 0.4%, in memory that grows only with their spread. */
#ifndef UTRACE_ANALYSIS_SPANS_DURATIONS_H
#define UTRACE_ANALYSIS_SPANS_DURATIONS_H

#include <stdbool.h>
#include <stdint.h>

/* Zero-initialise it; free `buckets`. */
struct durations {
    uint64_t count;
    uint64_t min_ns;
    uint64_t max_ns;
    unsigned __int128 total_ns __attribute__((packed)); /* A table aligns its values to 8 bytes. */
    uint64_t *buckets;                                  /* Counts, from `first` on. */
    uint32_t first;
    uint32_t size;
};

/* False for want of memory. */
bool durations_add(struct durations *durations, uint64_t ns);

/* The shortest duration that at least `percent` of them do not exceed. There must be one. */
uint64_t durations_percentile(const struct durations *durations, unsigned percent);

#endif
