/* The findings of one process as a page of text, or as a line of JSON. Both are false after an error. */
#ifndef UTRACE_ANALYSIS_EXPLAIN_PAGE_H
#define UTRACE_ANALYSIS_EXPLAIN_PAGE_H

#include "decoder/analysis/explain/findings.h"

/* It fits `lines` where it can, by showing fewer records, frames and threads. */
bool page_print_text(const struct findings *findings, size_t lines, struct output *output);
bool page_print_json(const struct findings *findings, struct output *output);

/* `pid 4711 (trainer) on n17, rank 3` */
void page_say_process(struct output *output, const struct trace_process *process);

#endif
