/* A diagnosis as text: the cause first, then the suspects, then the groups from the cause outwards. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_PAGE_H
#define UTRACE_ANALYSIS_DIAGNOSE_PAGE_H

#include "decoder/analysis/diagnose/calls.h"

struct page {
    struct diagnosis *diagnosis;
    struct output *output;
    struct record_printer *printer; /* Null in a summary. */
    ARRAY_OF(const struct finding *) order;
    bool *is_named; /* By rank. */
    struct tally tally;
    struct rank_set ranks;
    struct call call;
};

/* False after an error, or for want of memory. */
bool page_print_group(struct page *page, const struct finding *finding);

#endif
