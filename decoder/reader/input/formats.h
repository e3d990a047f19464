/* The kinds of file that utrace reads, and how each is known by its content. */
#ifndef UTRACE_READER_INPUT_FORMATS_H
#define UTRACE_READER_INPUT_FORMATS_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/reader/input/stream.h"

enum input_kind {
    INPUT_RECORDS = 1 << 0, /* Dumps, ring files, core files, and whatever is turned into a dump. */
    INPUT_PERF = 1 << 1,
    INPUT_HTRACE = 1 << 2,
    INPUT_FTRACE_TEXT = 1 << 3,
};

struct input_format {
    const char *description; /* For one who cannot use it: "it is ...". */
    enum input_kind kind;
    /* Asked with the first STREAM_MAGIC_SIZE bytes and, if no format knows those, with DUMP_SEARCH_SIZE. */
    bool (*recognises)(const void *start, size_t size);
    /* INPUT_RECORDS has one of these. The second is for a format that needs a file to itself. */
    void (*add_store)(struct trace *trace, uint32_t store);
    void (*add_file)(struct trace *trace, const char *name, const char *path);
};

/* By the stream's first bytes alone, or null. */
const struct input_format *format_by_magic(const struct stream *stream);

/* Reads on as far as it must. A dump is known even if its start is damaged. Null if it is none. */
const struct input_format *format_of(struct stream *stream, bool is_in_folder);

/* Reports a stream of no format as damage, and says what it is instead. */
void format_refuse(const struct stream *stream, unsigned kinds, struct diag *diag);

/* Whether its name says that it once was, or holds, something to read. */
bool is_named_as_ours(const struct stream *stream);

#endif
