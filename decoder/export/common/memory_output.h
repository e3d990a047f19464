/* An output that gathers text of any length in memory. */
#ifndef UTRACE_EXPORT_COMMON_MEMORY_OUTPUT_H
#define UTRACE_EXPORT_COMMON_MEMORY_OUTPUT_H

#include <errno.h>

#include "decoder/reader/query/value.h"
#include "decoder/support/array.h"
#include "decoder/support/output.h"

/* Zero it before it is opened, and free `text.items` at the end. */
struct memory_output {
    struct output output;
    ARRAY_OF(char) text;
    char buffer[OUTPUT_RESERVE_MAX];
};

static inline void memory_output_gather(struct output *output)
{
    struct memory_output *memory = (struct memory_output *)output;
    const size_t size = (size_t)(output->next - output->buffer);
    if (ARRAY_RESERVE(&memory->text, memory->text.count + size + 1)) {
        memcpy(memory->text.items + memory->text.count, output->buffer, size);
        memory->text.count += size;
    } else {
        output->error = ENOMEM;
    }
    output->next = output->buffer;
}

static inline void memory_output_open(struct memory_output *memory)
{
    char *const buffer = memory->buffer;
    memory->output =
        (struct output){buffer, buffer + sizeof memory->buffer, buffer, .before_flush = memory_output_gather};
}

/* What was written since the last call, valid until more is. Its bytes are null for want of memory. */
static inline struct text memory_output_take(struct memory_output *memory)
{
    memory_output_gather(&memory->output);
    const struct text text = {memory->output.error == 0 ? memory->text.items : NULL,
                              (uint32_t)memory->text.count};
    memory->text.count = 0;
    return text;
}

#endif
