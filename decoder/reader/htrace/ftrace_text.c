#include "decoder/reader/htrace/ftrace_text.h"

#include <string.h>
#include <sys/param.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    USUAL_LINE_SIZE = 512,
    COMM_REACH = 256, /* The pid starts within this many bytes. */
};

static void drop(struct ftrace_text_part *text, size_t size)
{
    text->bytes += size;
    text->size -= size;
}

/* The take_ functions move past what they find at the front. */
static bool take(struct ftrace_text_part *text, const char *word)
{
    if (text->size < strlen(word) || memcmp(text->bytes, word, strlen(word)) != 0)
        return false;
    drop(text, strlen(word));
    return true;
}

static void take_all(struct ftrace_text_part *text, char character)
{
    while (text->size > 0 && *text->bytes == character)
        drop(text, 1);
}

/* Returns how many it took. */
static size_t take_digits(struct ftrace_text_part *text, size_t most, uint64_t *number)
{
    size_t count = 0;
    for (*number = 0;
         count < MIN(text->size, most) && text->bytes[count] >= '0' && text->bytes[count] <= '9';)
        *number = *number * 10 + (uint64_t)(text->bytes[count++] - '0');
    drop(text, count);
    return count;
}

static bool take_time(struct ftrace_text_part *text, uint64_t *time_ns)
{
    struct ftrace_text_part rest = *text;
    uint64_t seconds, fraction;
    if (!take_digits(&rest, 10, &seconds) || !take(&rest, "."))
        return false;
    for (size_t digits = take_digits(&rest, 9, &fraction); digits < 9; digits++)
        fraction *= 10;
    if (!take(&rest, ":"))
        return false;
    take(&rest, " ");
    *time_ns = seconds * 1000000000 + fraction;
    *text = rest;
    return true;
}

/* "PID (TGID) [CPU] FLAGS TIME: BODY", where the kernel's options may leave out the tgid and the flags. */
static bool parse_columns(struct ftrace_text_part text, struct ftrace_text_event *event)
{
    uint64_t pid, tgid = 0, cpu;
    if (!take_digits(&text, 9, &pid))
        return false;
    take_all(&text, ' ');
    if (take(&text, "(")) {
        take_all(&text, ' ');
        take_all(&text, '-');
        take_digits(&text, 9, &tgid);
        take(&text, ")");
        take_all(&text, ' ');
    }
    if (!take(&text, "[") || !take_digits(&text, 5, &cpu) || !take(&text, "]"))
        return false;
    take_all(&text, ' ');
    *event = (struct ftrace_text_event){.pid = (int32_t)pid, .tgid = (int32_t)tgid, .cpu = (uint32_t)cpu};
    if (!take_time(&text, &event->time_ns)) {
        const char *space = memchr(text.bytes, ' ', text.size);
        if (!space)
            return false;
        event->flags = (struct ftrace_text_part){text.bytes, (size_t)(space - text.bytes)};
        drop(&text, event->flags.size);
        take_all(&text, ' ');
        if (!take_time(&text, &event->time_ns))
            return false;
    }
    event->body = text;
    return true;
}

static enum ftrace_text_line parse_line(struct ftrace_text_part line, struct ftrace_text_event *event)
{
    line.size -= line.size > 0 && line.bytes[line.size - 1] == '\r';
    take(&line, BYTE_ORDER_MARK);
    struct ftrace_text_part text = line;
    take_all(&text, ' ');
    const bool is_comment = text.size == 0 || *line.bytes == '#';
    /* A thread's name may hold hyphens and digits of its own. */
    for (size_t hyphen = 0; !is_comment && hyphen < MIN(text.size, COMM_REACH); hyphen++) {
        if (text.bytes[hyphen] == '-' &&
            parse_columns((struct ftrace_text_part){text.bytes + hyphen + 1, text.size - hyphen - 1},
                          event)) {
            event->comm = (struct ftrace_text_part){text.bytes, hyphen};
            return FTRACE_TEXT_EVENT;
        }
    }
    *event = (struct ftrace_text_event){.body = line};
    /* The notes of the kernel, trace-cmd and atrace. */
    return is_comment || take(&line, "CPU:") || take(&line, "cpus=") || take(&line, "TRACE:")
               ? FTRACE_TEXT_COMMENT
               : FTRACE_TEXT_MORE;
}

bool ftrace_text_recognises(const void *start, size_t size)
{
    for (struct ftrace_text_part text = {start, size}; text.size > 0;) {
        const char *end = memchr(text.bytes, '\n', text.size);
        const struct ftrace_text_part line = {text.bytes, end ? (size_t)(end - text.bytes) : text.size};
        struct ftrace_text_event event;
        const enum ftrace_text_line kind = parse_line(line, &event);
        if (kind != FTRACE_TEXT_COMMENT || take(&event.body, "# tracer:"))
            return kind != FTRACE_TEXT_MORE;
        drop(&text, line.size + (end != NULL));
    }
    return false;
}

enum ftrace_text_line ftrace_text_read(struct store_window *window, uint64_t *offset,
                                       struct ftrace_text_event *event)
{
    bool is_too_long = false;
    for (size_t reach = USUAL_LINE_SIZE; *offset < window->store->size;) {
        const size_t size = MIN(reach, window->store->size - *offset);
        const char *bytes = (const char *)store_window_view(window, *offset, size);
        if (!bytes)
            return FTRACE_TEXT_END;
        const char *end = memchr(bytes, '\n', size);
        if (end || *offset + size == window->store->size) {
            const struct ftrace_text_part line = {bytes, end ? (size_t)(end - bytes) : size};
            *offset += line.size + (end != NULL);
            return is_too_long ? FTRACE_TEXT_TOO_LONG : parse_line(line, event);
        }
        is_too_long |= reach == FTRACE_TEXT_LINE_MAX;
        if (is_too_long)
            *offset += size;
        else
            reach *= 2;
    }
    return FTRACE_TEXT_END;
}
