/* Tells the inputs of a conversion apart by their content, and keeps the output off them. */
#ifndef UTRACE_EXPORT_FTRACE_INPUTS_H
#define UTRACE_EXPORT_FTRACE_INPUTS_H

#include "decoder/export/ftrace/convert.h"
#include "decoder/reader/query/schema_override.h"

enum kernel_format {
    KERNEL_HTRACE,
    KERNEL_TEXT,
};

struct kernel_input {
    enum kernel_format format;
    uint32_t store; /* In trace->stores. */
};

struct convert_inputs {
    struct trace *trace; /* Finished, with the schemas applied, if it `has_dumps`. */
    bool has_dumps;
    struct schema_override *schemas;
    ARRAY_OF(struct kernel_input) kernel_traces;
};

/* False after an error, such as an output that is an input. Release the inputs in either case. */
bool convert_inputs_open(struct convert_inputs *inputs, const struct ftrace_options *options,
                         struct diag *diag);
void convert_inputs_release(struct convert_inputs *inputs);

#endif
