/* A profile's stacks, filtered and grouped by the sort keys. */
#ifndef UTRACE_ANALYSIS_PROFILE_ROW_SET_H
#define UTRACE_ANALYSIS_PROFILE_ROW_SET_H

#include "decoder/analysis/profile/profile.h"

#define NO_STACK UINT32_MAX

struct row {
    uint32_t event;
    uint32_t first_stack;   /* Follow `next_stack` from here. */
    const uint32_t *values; /* Texts, by sort key. */
    struct tally tally;
    float percent[SIDES];
};

/* The rows of one event: heaviest first, or in a diff those that grew most. */
struct section {
    struct tally total;
    struct row *const *rows;
    size_t count;
};

struct row_set {
    struct section *sections; /* By event. */
    uint32_t *next_stack;     /* By stack: the next of its row, or NO_STACK. */
    struct row **all;
    struct table by_values;
};

/* False for want of memory. Release them in either case. */
bool row_set_build(struct row_set *rows, const struct profile *profile, size_t event_count);
void row_set_release(struct row_set *rows);

/* In a diff: of its weight with --absolute, else of its percentage. */
amount row_growth(const struct row *row, const struct report_options *options);

/* Whether --limit-percent lets it through. */
bool row_is_shown(const struct row *row, const struct report_options *options);

#endif
