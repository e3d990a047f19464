/* Buffered output whose hot path is a pointer bump. The first error sticks, and output_close reports it. */
#ifndef UTRACE_SUPPORT_OUTPUT_H
#define UTRACE_SUPPORT_OUTPUT_H

#include <stdint.h>
#include <string.h>

#include "decoder/support/diag.h"
#include "decoder/support/escape.h"
#include "decoder/support/new_file.h"

enum {
    OUTPUT_RESERVE_MAX = 64 * 1024,
    DECIMAL_MAX = 20,
};

struct output {
    char *next;
    char *end;
    char *buffer;
    const char *path;
    int fd;
    bool owns_fd;
    bool is_terminal;
    int error;                                   /* An errno value. Long loops should stop once it is set. */
    void (*before_flush)(struct output *output); /* Or null. */
    struct new_file file;
    uint64_t errors_before;
};

/* `path` must outlive the output. Null or "-" is stdout. */
bool output_open(struct output *output, const char *path, struct diag *diag);

/*
 * A file gets its name now, unless `diag` has had an error since it was opened. False after reporting a
 * failed write. A closed pipe is a quiet end, and no error.
 */
bool output_close(struct output *output, struct diag *diag);

void output_flush(struct output *output);

/* Room for `size` bytes, at most OUTPUT_RESERVE_MAX. Pass the end of what was written to output_commit. */
static inline char *output_reserve(struct output *output, size_t size)
{
    if ((size_t)(output->end - output->next) < size)
        output_flush(output);
    return output->next;
}

static inline void output_commit(struct output *output, char *end)
{
    output->next = end;
}

static inline void output_char(struct output *output, char character)
{
    *output_reserve(output, 1) = character;
    output->next++;
}

void output_bytes(struct output *output, const void *bytes, size_t size);

static inline void output_string(struct output *output, const char *string)
{
    output_bytes(output, string, strlen(string));
}

void output_escaped(struct output *output, const void *text, size_t size, enum escape_style style);

/* A recorded name, safe for a terminal. */
static inline void output_name(struct output *output, const char *name)
{
    output_escaped(output, name, strlen(name), ESCAPE_BARE);
}

/* Not for per-record paths. The result is cut at OUTPUT_RESERVE_MAX. */
void output_format(struct output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "0000" to "9999", one after the other. */
extern const char four_digits[] __attribute__((visibility("hidden")));

/* For per-record paths, in place of printf. Each writes at most DECIMAL_MAX bytes and returns their end. */
char *put_unsigned(char *to, uint64_t value);
char *put_signed(char *to, int64_t value);
char *put_padded(char *to, uint64_t value, unsigned digits); /* The last `digits` digits, zero-filled. */
char *put_hex(char *to, uint64_t value);                     /* Lower case, with no prefix. */

#endif
