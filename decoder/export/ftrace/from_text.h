/* The kernel's own ftrace text as an input, to be merged with others. */
#ifndef UTRACE_EXPORT_FTRACE_FROM_TEXT_H
#define UTRACE_EXPORT_FTRACE_FROM_TEXT_H

#include "decoder/export/ftrace/streams.h"
#include "decoder/reader/input/stores.h"

struct text_input;

/* Adds its stream and counts to the job. Null after an error. */
struct text_input *text_input_open(struct ftrace_job *job, struct stores *stores, uint32_t store);
void text_input_free(struct text_input *input);

void text_input_print_stats(const struct text_input *input, struct output *output);

#endif
