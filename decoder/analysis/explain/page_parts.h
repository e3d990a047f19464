/* What the parts of the page of text share. */
#ifndef UTRACE_ANALYSIS_EXPLAIN_PAGE_PARTS_H
#define UTRACE_ANALYSIS_EXPLAIN_PAGE_PARTS_H

#include "decoder/analysis/explain/findings.h"

struct page {
    const struct findings *findings;
    struct output *output;
    struct record_printer *printer;
    size_t lines; /* So far. */
    size_t lines_max;
    bool shows_all;
    bool has_failed;
};

static inline void page_end_line(struct page *page)
{
    output_char(page->output, '\n');
    page->lines++;
}

static inline size_t page_at_most(const struct page *page, size_t usual)
{
    return page->shows_all ? SIZE_MAX : usual;
}

void page_print_record(struct page *page, const char *indent, const struct record *record);

/* Says how many were left out, if any. */
void page_print_rest(struct page *page, uint64_t count, const char *what);

/* How many of the frames, from the innermost on, are worth showing. */
size_t page_count_frames(const struct page *page, const struct unwound_stack *stack);

/* In the lines that the other parts leave. */
void page_print_threads(struct page *page);

#endif
