/* The one way in: opens files, folders and pipes, gzipped or not, and tells by their content what they hold.
 */
#ifndef UTRACE_READER_INPUT_INPUT_H
#define UTRACE_READER_INPUT_INPUT_H

#include "decoder/reader/input/formats.h"
#include "decoder/reader/query/read_options.h"

struct kernel_trace {
    enum input_kind kind;
    uint32_t store;
};

struct input {
    char *name;                       /* Of the first path. */
    struct trace *trace;              /* With the schemas applied. Null if only other kinds were found. */
    struct perf_recording *recording; /* Comes alone. */
    ARRAY_OF(struct kernel_trace) kernel_traces;
    struct stores *stores;
    struct call_sites *sites; /* With the options' symbol folders. It also names fields of `show: symbol`. */

    /* Private. */
    struct trace *draft;
    struct schema_override *schemas;
    int recording_fd;
};

/*
 * Opens the options' paths, and applies their schemas. `kinds` includes INPUT_RECORDS. What is unreadable, or
 * of another kind, counts as damage while anything else is readable. Null, after an error, if nothing is.
 */
struct input *input_open(const struct read_options *options, unsigned kinds, struct diag *diag);

/* The same for one path and no options. */
struct input *input_open_path(const char *path, unsigned kinds, struct diag *diag);

/* Takes null. */
void input_close(struct input *input);

/*
 * False, after an error, if writing to `output` would destroy one of these files, or a recording of any kind.
 * Null or "-" is stdout.
 */
bool output_spares(const char *output, const word_list *paths, struct diag *diag);

/* The same for all the files that the options name. */
bool output_spares_input(const char *output, const struct read_options *options, struct diag *diag);

#endif
