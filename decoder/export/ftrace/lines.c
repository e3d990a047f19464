#include "decoder/export/ftrace/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    COUNTS_WIDTH = 25,
    COMM_WIDTH = FTRACE_COMM_WIDTH,
    PID_WIDTH = 6,
    TGID_WIDTH = 5,
    SHORT_TEXT_MAX = 1024,
    COLUMNS_ROOM = 128, /* For all that follows the comm. */
};

enum {
    FLAG_IRQS_OFF = 0x01,
    FLAG_IRQS_UNSUPPORTED = 0x02,
    FLAG_NEED_RESCHED = 0x04,
    FLAG_HARDIRQ = 0x08,
    FLAG_SOFTIRQ = 0x10,
    FLAG_PREEMPT_RESCHED = 0x20,
    FLAG_NMI = 0x40,
};

void ftrace_write_header(struct ftrace_lines *lines, const struct ftrace_totals *totals)
{
    char counts[2 * DECIMAL_MAX + 2];
    const int size =
        snprintf(counts, sizeof counts, "%" PRIu64 "/%" PRIu64, totals->in_buffer, totals->written);
    const int spare = MAX(COUNTS_WIDTH - size, 2);
    output_format(&lines->output,
                  "# tracer: nop\n"
                  "#\n"
                  "# entries-in-buffer/entries-written:%*s%s%*s#P:%3" PRIu32 "\n"
                  "#\n"
                  "#                                      _-----=> irqs-off\n"
                  "#                                     / _----=> need-resched\n"
                  "#                                    | / _---=> hardirq/softirq\n"
                  "#                                    || / _--=> preempt-depth\n"
                  "#                                    ||| /     delay\n"
                  "#           TASK-PID    TGID   CPU#  ||||    TIMESTAMP  FUNCTION\n"
                  "#              | |        |      |   ||||       |         |\n",
                  spare / 2, "", counts, spare - spare / 2, "", totals->cpus);
}

void ftrace_spell_flags(char letters[FTRACE_FLAGS_SIZE], uint32_t flags, uint32_t preempt_count)
{
    letters[0] = ".dXd"[flags & (FLAG_IRQS_OFF | FLAG_IRQS_UNSUPPORTED)];
    letters[1] = ".pnN"[2 * !!(flags & FLAG_NEED_RESCHED) + !!(flags & FLAG_PREEMPT_RESCHED)];
    letters[2] =
        ".hsHzZzZ"[(flags & FLAG_NMI ? 4 : 0) + (flags & (FLAG_HARDIRQ | FLAG_SOFTIRQ)) / FLAG_HARDIRQ];
    letters[3] = (preempt_count != 0 ? "0123456789abcdef" : ".")[preempt_count & 0xf];
}

static size_t without_final_newline(const char *text, size_t size)
{
    return size - (size > 0 && text[size - 1] == '\n');
}

static bool is_printable_ascii(uint64_t bytes)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    return ((bytes | (bytes + ones) | (bytes - ones * ' ')) & ones * 0x80) == 0;
}

/* Copies text of up to SHORT_TEXT_MAX bytes a word at a time. False if it needs escaping, or may. */
static inline bool copy_short_text(char *to, const char *text, size_t size)
{
    if (size < sizeof(uint32_t) || size > SHORT_TEXT_MAX)
        return false;
    if (size < sizeof(uint64_t)) {
        uint32_t first, last;
        memcpy(&first, text, sizeof first);
        memcpy(&last, text + size - sizeof last, sizeof last);
        memcpy(to, &first, sizeof first);
        memcpy(to + size - sizeof last, &last, sizeof last);
        return is_printable_ascii((uint64_t)first << 32 | last);
    }
    bool is_printable = true;
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word;
        const size_t at = MIN(done, size - sizeof word);
        memcpy(&word, text + at, sizeof word);
        memcpy(to + at, &word, sizeof word);
        is_printable &= is_printable_ascii(word);
    }
    return is_printable;
}

void ftrace_write_text(struct output *output, const void *text, size_t size)
{
    size = without_final_newline(text, size);
    if (copy_short_text(output_reserve(output, SHORT_TEXT_MAX), text, size))
        output->next += size;
    else
        output_escaped(output, text, size, ESCAPE_BARE);
}

static char *put_bytes(char *to, const char *bytes, size_t size)
{
    memcpy(to, bytes, size);
    return to + size;
}

/* Perfetto's importer needs a space after even the longest pid. */
static char *put_pid(char *to, int32_t pid)
{
    char *end = put_signed(to, pid);
    memset(end, ' ', PID_WIDTH);
    return MAX(end + 1, to + PID_WIDTH);
}

static char *put_tgid(char *to, int32_t tgid)
{
    if (tgid == 0)
        return put_bytes(to, "-----", TGID_WIDTH);
    /* A sign is as wide as a digit. */
    const int64_t width = tgid < 0 ? -10 * (int64_t)tgid : tgid;
    memset(to, ' ', TGID_WIDTH);
    return put_signed(to + (width < 10) + (width < 100) + (width < 1000) + (width < 10000), tgid);
}

static char *put_ids(char *to, int32_t pid, int32_t tgid)
{
    *to++ = '-';
    to = put_pid(to, pid);
    *to++ = '(';
    return put_bytes(put_tgid(to, tgid), ") [", 3);
}

static void write_new_task(struct output *output, struct ftrace_task *task, const char *comm, size_t size)
{
    task->text_size = 0;
    if (size > COMM_WIDTH) {
        output_escaped(output, comm, size, ESCAPE_BARE);
        output_commit(output, put_ids(output_reserve(output, COLUMNS_ROOM), task->pid, task->tgid));
        return;
    }
    char escaped[ESCAPE_GROWTH * COMM_WIDTH];
    const size_t escaped_size = (size_t)(escape_into(escaped, comm, size, ESCAPE_BARE) - escaped);
    char *start = memset(output_reserve(output, sizeof escaped + COLUMNS_ROOM), ' ', COMM_WIDTH);
    char *end = put_bytes(start + MAX(escaped_size, COMM_WIDTH) - escaped_size, escaped, escaped_size);
    output_commit(output, end = put_ids(end, task->pid, task->tgid));
    if (escaped_size == size) {
        task->comm_size = (uint32_t)size;
        task->text_size = (uint32_t)(end - start);
        memcpy(task->text, start, task->text_size);
    }
}

/* From the comm to the bracket before the CPU. */
static void write_task(struct ftrace_lines *lines, const struct ftrace_origin *origin)
{
    const char *comm = origin->comm;
    size_t size = without_final_newline(comm, origin->comm_size);
    if (origin->pid == 0 || size == 0) {
        comm = origin->pid == 0 ? "<idle>" : "<...>";
        size = strlen(comm);
    }
    const int32_t tgid = lines->show_tgid ? origin->tgid : 0;
    struct ftrace_task *task = &lines->tasks[(uint32_t)origin->pid % FTRACE_KNOWN_TASKS];
    if (task->text_size > 0 && task->pid == origin->pid && task->tgid == tgid && task->comm_size == size &&
        memcmp(task->text + COMM_WIDTH - size, comm, size) == 0) {
        memcpy(output_reserve(&lines->output, sizeof task->text), task->text, sizeof task->text);
        lines->output.next += task->text_size;
        return;
    }
    task->pid = origin->pid;
    task->tgid = tgid;
    write_new_task(&lines->output, task, comm, size);
}

/* All but the last three digits change rarely. */
static char *put_time(struct ftrace_lines *lines, char *to, uint64_t microseconds)
{
    const uint64_t milliseconds = microseconds / 1000;
    if (milliseconds != lines->milliseconds || lines->time_size == 0) {
        char *end = put_unsigned(lines->time_text, milliseconds / 1000);
        *end++ = '.';
        lines->time_size = (size_t)(put_padded(end, milliseconds % 1000, 3) - lines->time_text);
        lines->milliseconds = milliseconds;
    }
    memcpy(to, lines->time_text, sizeof lines->time_text);
    return put_three_digits(to + lines->time_size, microseconds % 1000);
}

void ftrace_start_line(struct ftrace_lines *lines, const struct ftrace_origin *origin)
{
    write_task(lines, origin);
    char *to = put_three_digits(output_reserve(&lines->output, COLUMNS_ROOM), origin->cpu);
    to = put_bytes(to, "] ", 2);
    to = put_bytes(to, lines->show_flags && origin->flags[0] ? origin->flags : "....", FTRACE_FLAGS_SIZE);
    *to++ = ' ';
    to = put_time(lines, to, origin->time_ns / 1000);
    output_commit(&lines->output, put_bytes(to, ": ", 2));
}
