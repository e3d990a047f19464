/* The spans that wait for their other record, by kind and key. For spans.c. */
#ifndef UTRACE_READER_TIMELINE_WAITING_SPANS_H
#define UTRACE_READER_TIMELINE_WAITING_SPANS_H

#include "decoder/reader/timeline/spans.h"

struct waiting {
    struct span span; /* With no begin if it is an end that waits for one. */
    uint64_t key;
    struct waiting *next;
    struct span *early_end; /* It counts if no other comes. */
};

/* Unlike a struct table, it forgets what is taken out. Give it 2^bits zeroed buckets. */
struct waiting_table {
    struct waiting **buckets;
    unsigned bits;
    size_t count;
    size_t lone_ends;
};

static inline uint64_t scatter(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* Null if there is none. */
static inline struct waiting *waiting_take(struct waiting_table *table, const struct span_kind *kind,
                                           uint64_t key)
{
    struct waiting **link = &table->buckets[scatter(key, table->bits)];
    while (*link && ((*link)->key != key || (*link)->span.kind != kind))
        link = &(*link)->next;
    struct waiting *waiting = *link;
    if (waiting) {
        *link = waiting->next;
        table->count--;
        table->lone_ends -= waiting->span.pair.state == PAIR_BEGIN_LOST;
    }
    return waiting;
}

static inline void waiting_link(struct waiting_table *table, struct waiting *waiting)
{
    struct waiting **bucket = &table->buckets[scatter(waiting->key, table->bits)];
    waiting->next = *bucket;
    *bucket = waiting;
}

/* A table that cannot grow gets slower, and stays right. */
static inline void waiting_put(struct waiting_table *table, struct waiting *waiting)
{
    waiting_link(table, waiting);
    table->lone_ends += waiting->span.pair.state == PAIR_BEGIN_LOST;
    const size_t count = (size_t)1 << table->bits;
    struct waiting **old = table->buckets;
    struct waiting **more = ++table->count > count / 2 ? calloc(2 * count, sizeof *more) : NULL;
    if (!more)
        return;
    table->buckets = more;
    table->bits++;
    for (size_t i = 0; i < count; i++)
        for (struct waiting *next, *moved = old[i]; moved; moved = next) {
            next = moved->next;
            waiting_link(table, moved);
        }
    free(old);
}

#endif
