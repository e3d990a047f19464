/* Prints all records of a selection, on several threads. The bytes are the same for any number of them. */
#ifndef UTRACE_EXPORT_RECORDS_PRINT_SELECTION_H
#define UTRACE_EXPORT_RECORDS_PRINT_SELECTION_H

#include "decoder/export/records/record_printer.h"
#include "decoder/reader/query/selection.h"

/* The selection is bound, and not yet started. It supplies the options' origin and layouts. */
void print_selection(const struct trace *trace, struct selection *selection, struct print_options options,
                     uint64_t threads, struct output *output);

#endif
