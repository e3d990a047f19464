/*
 * Converts a hiprofiler trace or the kernel's text, and checks that the text has one line for each event that
 * was counted. The first byte chooses the options. A trace's header is supplied unless that byte says not.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "decoder/export/ftrace/from_htrace.h"
#include "decoder/export/ftrace/from_text.h"
#include "decoder/reader/htrace/htrace.h"

enum {
    CHOOSE_EVENT_SET = 0x03,
    CHOOSE_PLAIN = 0x04,
    CHOOSE_MONO = 0x08,
    CHOOSE_OWN_HEADER = 0x10,
    CHOOSE_TEXT = 0x20,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t count_lines(struct stores *stores, const char *path)
{
    const uint32_t store = stores_add_file(stores, path, UINT32_MAX);
    uint64_t lines = 0, offset = 0;
    char bytes[4096];
    for (ssize_t size; (size = stores_read(stores, store, offset, bytes, sizeof bytes)) > 0;
         offset += (size_t)size) {
        for (ssize_t i = 0; i < size; i++) {
            if ((uint8_t)bytes[i] < ' ' && bytes[i] != '\n')
                abort();
            lines += bytes[i] == '\n';
        }
    }
    return lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char path[32];
    if (!*path)
        snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("text", 0));
    if (size == 0)
        return 0;
    const uint8_t choice = data[0];
    const struct ftrace_options options = {
        .plain = choice & CHOOSE_PLAIN,
        .clock = choice & CHOOSE_MONO ? FTRACE_CLOCK_MONO : FTRACE_CLOCK_DEFAULT,
        .has_event_set = (choice & CHOOSE_EVENT_SET) <= FTRACE_EVENTS_LINUX_6_6,
        .event_set = (enum ftrace_event_set)(choice & CHOOSE_EVENT_SET),
    };
    struct diag diag = {0};
    struct ftrace_job job = {
        .options = &options, .diag = &diag, .lines = {.show_tgid = true, .show_flags = true}};
    struct stores *stores = stores_create(&diag);
    const uint32_t store = stores_add_spooled(stores, "input");
    const struct htrace_header header = {.magic = HTRACE_MAGIC};
    if (!(choice & CHOOSE_TEXT))
        stores_append(stores, &header, choice & CHOOSE_OWN_HEADER ? HTRACE_MAGIC_SIZE : sizeof header);
    stores_append(stores, data + 1, size - 1);

    struct text_input *text = choice & CHOOSE_TEXT ? text_input_open(&job, stores, store) : NULL;
    struct htrace_input *trace = choice & CHOOSE_TEXT ? NULL : htrace_input_open(&job, stores, store, NULL);
    if ((!text && !trace) || !ftrace_start_streams(&job) || !output_open(&job.lines.output, path, &diag))
        abort();
    ftrace_write_streams(&job, UINT64_MAX);
    output_flush(&job.lines.output);
    if (count_lines(stores, path) != job.events)
        abort();
    if (trace)
        htrace_input_report(trace, &job.lines.output);
    output_close(&job.lines.output, &diag);

    text_input_free(text);
    htrace_input_free(trace);
    free(job.turns.times);
    free(job.streams.items);
    stores_free(stores);
    return 0;
}
