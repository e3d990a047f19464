/* Times contenders side by side: in short interleaved rounds, of which each one's best counts. */
#ifndef UTRACE_BENCH_TIMING_H
#define UTRACE_BENCH_TIMING_H

#include <stddef.h>
#include <stdint.h>

struct contender {
    const char *label;
    void (*run)(void *context, uint32_t count); /* Does the work `count` times. */
    void *context;
    double best_ns; /* Result: for one time, in the round whose slowest thread was quickest. */
};

/* All `threads`, each on a CPU of its own, run the same contender at the same time. */
void race(struct contender *contenders, size_t count, unsigned threads, unsigned rounds);

/* The floor: an inlined counter read and a copy of 64 bytes, to a ring as long as a default lane. */
void run_floor(void *unused, uint32_t count);

int64_t now_ns(void);
uint64_t read_counter(void);

/* One line, as `figure` in common.sh prints it. `target` may be null. */
void figure(const char *label, const char *target, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
