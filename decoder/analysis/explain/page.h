/* The findings of one process as a page of text, or as a line of JSON. */
#ifndef UTRACE_ANALYSIS_EXPLAIN_PAGE_H
#define UTRACE_ANALYSIS_EXPLAIN_PAGE_H

#include "decoder/analysis/explain/findings.h"

/* Both are false after an error. The text fits `lines` where it can, by showing less of each part. */
bool page_print_text(const struct findings *findings, size_t lines, struct output *output);
bool page_print_json(const struct findings *findings, struct output *output);

/* `pid 4711 (trainer) on n17, rank 3` */
void page_say_process(struct output *output, const struct trace_process *process);

/* What the parts of the text share. */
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
