#include "decoder/support/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decoder/support/progress.h"

enum {
    BUFFER_SIZE = 2 * OUTPUT_RESERVE_MAX
};

bool output_open(struct output *output, const char *path, struct diag *diag)
{
    const bool is_stdout = !path || strcmp(path, "-") == 0;
    *output = (struct output){.path = is_stdout ? "stdout" : path, .owns_fd = !is_stdout};
    output->buffer = malloc(BUFFER_SIZE);
    if (!output->buffer)
        return diag_no_memory(diag);
    output->errors_before = diag->errors;
    output->fd = is_stdout ? STDOUT_FILENO : new_file_open(&output->file, path, 0666);
    if (output->fd < 0) {
        diag_error(diag, "%s: cannot write: %s", path, strerror(errno));
        free(output->buffer);
        output->buffer = NULL;
        return false;
    }
    output->is_terminal = isatty(output->fd);
    output->next = output->buffer;
    output->end = output->buffer + BUFFER_SIZE;
    return true;
}

void output_flush(struct output *output)
{
    if (output->before_flush)
        output->before_flush(output);
    if (output->is_terminal)
        progress_clear();
    for (const char *from = output->buffer; from < output->next && output->error == 0;) {
        const ssize_t written = write(output->fd, from, (size_t)(output->next - from));
        if (written >= 0)
            from += written;
        else if (errno != EINTR)
            output->error = errno;
    }
    output->next = output->buffer;
}

bool output_close(struct output *output, struct diag *diag)
{
    output_flush(output);
    const bool is_whole = output->error == 0 && diag->errors == output->errors_before;
    if (output->owns_fd && !new_file_close(&output->file, is_whole) && output->error == 0)
        output->error = errno;
    free(output->buffer);
    output->buffer = NULL;
    if (output->error == 0 || output->error == EPIPE)
        return true;
    return diag_error(diag, "%s: cannot write: %s", output->path, strerror(output->error));
}

void output_bytes(struct output *output, const void *bytes, size_t size)
{
    for (const char *from = bytes; size > 0;) {
        const size_t part = size < OUTPUT_RESERVE_MAX ? size : OUTPUT_RESERVE_MAX;
        memcpy(output_reserve(output, part), from, part);
        output->next += part;
        from += part;
        size -= part;
    }
}

void output_escaped(struct output *output, const void *text, size_t size, enum escape_style style)
{
    enum {
        PART_MAX = OUTPUT_RESERVE_MAX / ESCAPE_GROWTH
    };
    for (const uint8_t *from = text; size > 0;) {
        size_t part = size < PART_MAX ? size : PART_MAX;
        /* Do not split a UTF-8 character. */
        while (part < size && part > PART_MAX - 3 && (from[part] & 0xc0) == 0x80)
            part--;
        output->next = escape_into(output_reserve(output, part * ESCAPE_GROWTH), from, part, style);
        from += part;
        size -= part;
    }
}

void output_format(struct output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length =
        vsnprintf(output_reserve(output, OUTPUT_RESERVE_MAX), OUTPUT_RESERVE_MAX, format, arguments);
    va_end(arguments);
    if (length > 0)
        output->next += length < OUTPUT_RESERVE_MAX ? length : OUTPUT_RESERVE_MAX - 1;
}

/* clang-format off */
#define TEN(head) head "0" head "1" head "2" head "3" head "4" head "5" head "6" head "7" head "8" head "9"
#define HUNDRED(head)                                                                                        \
    TEN(head "0")                                                                                            \
    TEN(head "1")                                                                                            \
    TEN(head "2") TEN(head "3") TEN(head "4") TEN(head "5") TEN(head "6") TEN(head "7") TEN(head "8")        \
        TEN(head "9")
#define THOUSAND(head)                                                                                       \
    HUNDRED(head "0")                                                                                        \
    HUNDRED(head "1")                                                                                        \
    HUNDRED(head "2") HUNDRED(head "3") HUNDRED(head "4") HUNDRED(head "5") HUNDRED(head "6")                \
        HUNDRED(head "7") HUNDRED(head "8") HUNDRED(head "9")
/* clang-format on */
const char four_digits[] = THOUSAND("0") THOUSAND("1") THOUSAND("2") THOUSAND("3") THOUSAND("4") THOUSAND("5")
    THOUSAND("6") THOUSAND("7") THOUSAND("8") THOUSAND("9");

char *put_padded(char *to, uint64_t value, unsigned digits)
{
    unsigned left = digits;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(to + left - 2, four_digits + 4 * (value % 100) + 2, 2);
    if (left == 1)
        *to = (char)('0' + value % 10);
    return to + digits;
}

char *put_unsigned(char *to, uint64_t value)
{
    unsigned digits = 1;
    for (uint64_t limit = 10; value >= limit && digits < DECIMAL_MAX; limit *= 10)
        digits++;
    return put_padded(to, value, digits);
}

char *put_signed(char *to, int64_t value)
{
    if (value >= 0)
        return put_unsigned(to, (uint64_t)value);
    *to = '-';
    return put_unsigned(to + 1, -(uint64_t)value);
}

char *put_hex(char *to, uint64_t value)
{
    const int digits = (67 - __builtin_clzll(value | 1)) / 4;
    for (int i = digits; i-- > 0; value >>= 4)
        to[i] = "0123456789abcdef"[value & 0xf];
    return to + digits;
}
