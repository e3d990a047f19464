#include "decoder/support/columns.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void columns_add(struct columns *columns, const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t *width = &columns->widths[columns->cells.count % strlen(columns->alignment)];
    char *cell = escape_copy(text, ESCAPE_BARE);
    if (!cell || !ARRAY_PUSH(&columns->cells, cell)) {
        free(cell);
        columns->failed = true;
    } else if (count_characters(cell) > *width) {
        *width = count_characters(cell);
    }
}

static void print_cells(const struct columns *columns, const char *indent, struct output *output)
{
    const size_t column_count = strlen(columns->alignment);
    size_t spaces = 0; /* Held back until text follows, so that no line ends in them. */
    for (size_t i = 0; i < columns->cells.count; i++) {
        const size_t column = i % column_count;
        const char *cell = columns->cells.items[i];
        const size_t padding = columns->widths[column] - count_characters(cell);
        const size_t before = columns->alignment[column] == 'r' ? padding : 0;
        if (column == 0) {
            output_string(output, indent);
            spaces = 0;
        }
        spaces += before;
        if (*cell) {
            output_format(output, "%*s%s", (int)spaces, "", cell);
            spaces = 0;
        }
        spaces += padding - before + 2;
        if (column == column_count - 1)
            output_char(output, '\n');
    }
}

void columns_finish(struct columns *columns, const char *indent, struct output *output, struct diag *diag)
{
    if (columns->failed)
        diag_no_memory(diag);
    else
        print_cells(columns, indent, output);
    for (size_t i = 0; i < columns->cells.count; i++)
        free(columns->cells.items[i]);
    free(columns->cells.items);
}

struct short_text short_size(uint64_t bytes)
{
    struct short_text result;
    double size = (double)bytes;
    const char *unit = "BKMGTPE";
    for (; bytes >= 1024; bytes /= 1024, unit++)
        size /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f%c", size < 10 && *unit != 'B', size, *unit);
    return result;
}

struct short_text short_duration(uint64_t ns)
{
    struct short_text result;
    char *text = result.text;
    const size_t size = sizeof result.text;
    const uint64_t seconds = ns / 1000000000;
    if (ns < 1000)
        snprintf(text, size, "%" PRIu64 "ns", ns);
    else if (ns < 1000000)
        snprintf(text, size, "%" PRIu64 "us", ns / 1000);
    else if (seconds == 0)
        snprintf(text, size, "%" PRIu64 "ms", ns / 1000000);
    else if (seconds < 60)
        snprintf(text, size, "%" PRIu64 ".%" PRIu64 "s", seconds, ns / 100000000 % 10);
    else if (seconds < 3600)
        snprintf(text, size, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
    else if (seconds < 86400)
        snprintf(text, size, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
    else
        snprintf(text, size, "%" PRIu64 "d%02" PRIu64 "h", seconds / 86400, seconds / 3600 % 24);
    return result;
}

struct short_text precise_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double amount = (double)ns;
    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f%s", unit == 0 ? 0 : (amount < 99.95) + (amount < 9.995),
             amount, units[unit]);
    return result;
}
