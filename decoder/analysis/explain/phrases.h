/* Findings in words, for the text and the JSON. What they write is safe for a terminal. */
#ifndef UTRACE_ANALYSIS_EXPLAIN_PHRASES_H
#define UTRACE_ANALYSIS_EXPLAIN_PHRASES_H

#include "decoder/analysis/explain/findings.h"

/* As output_format, for a part of one line that holds recorded text. */
void say(struct output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The one sentence that leads, with its full stop. */
void say_headline(struct output *output, const struct findings *findings);

/* Such as `crashed with SIGSEGV` or `exited with status 1`. */
void say_ending(struct output *output, const struct ending *ending);

/* `thread 4712 "dma"` */
void say_thread(struct output *output, const struct findings *findings, uint32_t tid);

/* Its kind and key, and the first text of its record: `kernel 5 "checksum"`. */
void say_span(struct output *output, struct inquiry *inquiry, const struct span *span);

/* `main at main.c:12`, or as much of that as is known. */
void say_frame(struct output *output, const struct stack_frame *frame);

bool frame_is_of_c_library(const struct stack_frame *frame);

/* One word, such as "crashed", "sleeping" or "exited". */
const char *thread_state_word(const struct findings *findings, const struct thread_facts *thread);

/* The time between two moments, or 0 if they are the other way round. */
uint64_t time_between(int64_t earlier_ns, int64_t later_ns);

#endif
