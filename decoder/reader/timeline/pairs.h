/* The pairing of begins with ends, for the slices of a track and for the spans of a key. */
#ifndef UTRACE_READER_TIMELINE_PAIRS_H
#define UTRACE_READER_TIMELINE_PAIRS_H

#include <stdlib.h>

#include "decoder/reader/query/merge.h"
#include "decoder/reader/timeline/losses.h"

enum pair_state {
    PAIR_OPEN,
    PAIR_CLOSED,
    PAIR_UNKNOWN,    /* Its end may have been lost. */
    PAIR_BEGIN_LOST, /* An end alone. */
};

/* A record that is absent has no `lane`. */
struct pair {
    enum pair_state state;
    int64_t begin_ns; /* Unix times: the records' own where they carry one, else when they were recorded. */
    int64_t end_ns;   /* INT64_MAX while it is open. */
    struct record begin;
    struct record end;
};

/* A zeroed struct of `size` bytes that starts with an open pair, which has a copy of `begin`. Free it. */
static inline void *pair_create(size_t size, const struct record *begin, int64_t begin_ns)
{
    struct pair *pair = malloc(size + (begin ? begin->size : 0));
    if (!pair)
        return NULL;
/* In pieces, which compilers store directly: one memset of this size becomes a slow string instruction. */
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += 64)
        memset((char *)pair + at, 0, size - at < 64 ? size - at : 64);
    pair->begin_ns = begin_ns;
    pair->end_ns = INT64_MAX;
    if (begin) {
        pair->begin = *begin;
        pair->begin.payload = memcpy((char *)pair + size, begin->payload, begin->size);
    }
    return pair;
}

/* The pair refers to the payload of `end`, and does not copy it. */
static inline void pair_close(struct pair *pair, const struct record *end, int64_t end_ns)
{
    pair->state = pair->begin.lane ? PAIR_CLOSED : PAIR_BEGIN_LOST;
    pair->end = *end;
    pair->end_ns = end_ns > pair->begin_ns ? end_ns : pair->begin_ns;
}

/* Whether lanes with these losses may have held its end, up to that time of recording. */
static inline bool pair_may_have_ended(const struct pair *pair, const loss_set *losses, int64_t until_ns)
{
    return losses->count > 0 && losses_between(losses, pair->begin.time_ns, until_ns);
}

/* The pairs that wait for an end, by the time of their begins. Zero-initialise it; free `items`. */
typedef ARRAY_OF(struct pair *) pair_stack;

bool pairs_add(pair_stack *open, struct pair *pair);

/* Takes out the pair that began last before `end_ns`. Null if there is none. */
struct pair *pairs_take(pair_stack *open, int64_t end_ns);

#endif
