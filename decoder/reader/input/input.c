#include "decoder/reader/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decoder/reader/dumps/trace_build.h"
#include "decoder/reader/perf/recording.h"
#include "decoder/reader/query/holes.h"
#include "decoder/reader/query/schema_override.h"
#include "decoder/reader/symbols/call_sites.h"
#include "decoder/support/new_file.h"
#include "decoder/support/progress.h"

struct opener {
    struct input *input;
    struct diag *diag;
    unsigned kinds;
    bool is_alone;
    uint64_t errors_before;
    struct stream *stream; /* The one at hand. */
};

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool status_of(const char *path, struct stat *status)
{
    return (is_dash(path) ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static bool has_failed(const struct opener *opener)
{
    return opener->diag->errors != opener->errors_before;
}

/* Null unless it is a regular file of some format: opening a FIFO, even briefly, would disturb its writer. */
static const struct input_format *format_at(const char *path)
{
    struct stat status;
    struct stream *stream =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? malloc(sizeof *stream) : NULL;
    const int fd = stream ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    const struct input_format *format = NULL;
    if (fd >= 0) {
        stream_open(stream, path, fd, true);
        format = format_by_magic(stream);
        stream_close(stream);
    }
    free(stream);
    return format;
}

static void open_recording(struct opener *opener, const char *path)
{
    struct input *input = opener->input;
    if ((input->recording_fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        diag_error(opener->diag, "%s: cannot open: %s", input->name, strerror(errno));
    else
        input->recording = perf_recording_open(input->recording_fd, input->name, opener->diag);
}

static void add_as_file(struct opener *opener, const struct input_format *format)
{
    struct stream *stream = opener->stream;
    struct stores *copy = stream->is_rereadable ? NULL : stores_create(opener->diag);
    if (stream->is_rereadable || (copy && stream_copy(stream, copy, opener->diag) != STORE_NONE)) {
        const char *path = copy ? stores_spool_path(copy) : stream->name;
        /* The time of a core or a recording tells what has changed since. */
        if (copy && S_ISREG(stream->status.st_mode))
            utimensat(AT_FDCWD, path, (struct timespec[]){stream->status.st_atim, stream->status.st_mtim}, 0);
        if (format->add_file)
            format->add_file(opener->input->draft, stream->name, path);
        else
            open_recording(opener, path);
    }
    stores_free(copy);
}

static void add_as_store(struct opener *opener, const struct input_format *format)
{
    struct input *input = opener->input;
    struct stream *stream = opener->stream;
    const uint32_t store =
        stream->is_rereadable ? stores_add_file(input->stores, stream->name, (uint64_t)stream->status.st_size)
                              : stream_copy(stream, input->stores, opener->diag);
    if (store != STORE_NONE && format->add_store)
        format->add_store(input->draft, store);
    else if (store != STORE_NONE &&
             !ARRAY_PUSH(&input->kernel_traces, (struct kernel_trace){format->kind, store}))
        diag_no_memory(opener->diag);
}

/* Returns whether it was meant to be read. Other files are no fault in a folder, unless named as ours are. */
static bool add_stream(struct opener *opener, bool is_in_folder)
{
    struct stream *stream = opener->stream;
    const struct input_format *format = format_of(stream, is_in_folder);
    const unsigned kinds = is_in_folder ? INPUT_RECORDS : opener->kinds;
    const bool is_usable = format && (format->kind & kinds);
    if (stream->lacked_memory)
        return diag_no_memory(opener->diag);
    if (!is_usable && is_in_folder && !is_named_as_ours(stream) && (!stream->fault || stream->is_gzip))
        return false;
    if (!format)
        format_refuse(stream, kinds, opener->diag);
    else if (!is_usable)
        diag_damage(opener->diag, "%s: it is %s", stream->name, format->description);
    else if (format->kind == INPUT_PERF && !opener->is_alone)
        diag_error(opener->diag, "%s: a perf.data file cannot be joined with other inputs", stream->name);
    else
        (format->add_file || format->kind == INPUT_PERF ? add_as_file : add_as_store)(opener, format);
    return true;
}

static bool add_file(struct opener *opener, const char *path, bool is_in_folder)
{
    const char *name = is_dash(path) ? "stdin" : path;
    const int fd = is_dash(path)
                       ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (is_in_folder ? O_NONBLOCK : 0));
    if (fd < 0) {
        if (!is_in_folder || errno != ENOENT)
            diag_damage(opener->diag, "%s: cannot open: %s", name, strerror(errno));
        return false;
    }
    stream_open(opener->stream, name, fd, !is_dash(path));
    const bool is_found = add_stream(opener, is_in_folder);
    stream_close(opener->stream);
    return is_found;
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* Links to files are followed; links to folders are not, as they can loop. */
static void add_folder(struct opener *opener, const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk) {
        diag_damage(opener->diag, "%s: cannot open: %s", path, strerror(errno));
        return;
    }
    uint64_t found = 0;
    for (const FTSENT *entry; !has_failed(opener) && (entry = fts_read(walk));) {
        struct stat target;
        if (strncmp(entry->fts_name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0)
            continue;
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
            (entry->fts_info == FTS_NS && entry->fts_errno != ENOENT))
            diag_damage(opener->diag, "%s: cannot open: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_F || (entry->fts_info == FTS_SL &&
                                              stat(entry->fts_path, &target) == 0 && S_ISREG(target.st_mode)))
            found += add_file(opener, entry->fts_path, true);
        progress_show("opening files", found, 0);
    }
    fts_close(walk);
    if (found == 0)
        diag_warning(opener->diag, "%s: no dump, ring file or core file in this folder", path);
}

/* `perf record --threads` and `--kcore` write a folder, whose main file is `data`. */
static bool add_perf_folder(struct opener *opener, const char *path)
{
    char *main_path;
    if (!opener->is_alone || !(opener->kinds & INPUT_PERF) || asprintf(&main_path, "%s/data", path) < 0)
        return false;
    const struct input_format *format = format_at(main_path);
    const bool is_perf = format && format->kind == INPUT_PERF;
    free(is_perf ? opener->input->name : main_path);
    if (is_perf)
        add_file(opener, opener->input->name = main_path, false);
    return is_perf;
}

/* Each once: a kernel trace that is named twice would double its events. */
static void add_paths(struct opener *opener, const word_list *paths)
{
    struct table seen = {0};
    for (size_t i = 0; i < paths->count && !has_failed(opener); i++) {
        const char *path = paths->items[i];
        struct stat status = {0};
        const uint32_t known = table_count(&seen);
        if (status_of(path, &status) &&
            table_add(&seen, (uint64_t[]){status.st_dev, status.st_ino}, 2 * sizeof(uint64_t)) < known)
            continue;
        if (!S_ISDIR(status.st_mode) || is_dash(path))
            add_file(opener, path, false);
        else if (!add_perf_folder(opener, path))
            add_folder(opener, path);
    }
    table_release(&seen);
}

static bool fill(struct opener *opener, const struct read_options *options)
{
    struct input *input = opener->input;
    const word_list *folders = &options->symbol_dirs;
    /* A mistake in a schema or a symbol folder is told before a large folder is read. */
    if (!(input->schemas =
              schema_override_load(options->schemas.items, options->schemas.count, opener->diag)) ||
        !(input->sites = call_sites_create(folders->items, folders->count, opener->diag)) ||
        !(input->draft = trace_create(opener->diag)))
        return false;
    input->stores = input->draft->stores;
    add_paths(opener, &options->paths);
    if (has_failed(opener))
        return false;
    if (input->draft->processes.count == 0 && (input->recording || input->kernel_traces.count > 0))
        return true;
    input->trace = input->draft;
    if (!trace_finish(input->trace))
        return false;
    warn_of_holes(input->trace, &options->filter);
    call_sites_name_symbols(input->sites, input->trace);
    return schema_override_apply(input->schemas, input->trace);
}

struct input *input_open(const struct read_options *options, unsigned kinds, struct diag *diag)
{
    if (options->paths.count == 0) {
        diag_usage(diag, "name a dump, a ring file, a core file or a folder");
        return NULL;
    }
    const char *first = options->paths.items[0];
    struct opener opener = {malloc(sizeof *opener.input), diag,         kinds,
                            options->paths.count == 1,    diag->errors, malloc(sizeof *opener.stream)};
    if (opener.input)
        *opener.input = (struct input){.name = strdup(is_dash(first) ? "stdin" : first), .recording_fd = -1};
    const bool is_open =
        opener.input && opener.input->name && opener.stream ? fill(&opener, options) : diag_no_memory(diag);
    free(opener.stream);
    if (is_open)
        return opener.input;
    input_close(opener.input);
    return NULL;
}

struct input *input_open_path(const char *path, unsigned kinds, struct diag *diag)
{
    return input_open(&(struct read_options){.paths = {.items = (char **)&path, .count = 1}}, kinds, diag);
}

void input_close(struct input *input)
{
    if (!input)
        return;
    perf_recording_close(input->recording);
    if (input->recording_fd >= 0)
        close(input->recording_fd);
    trace_free(input->draft);
    call_sites_free(input->sites);
    schema_override_free(input->schemas);
    free(input->kernel_traces.items);
    free(input->name);
    free(input);
}

bool output_spares(const char *output, const word_list *paths, struct diag *diag)
{
    const bool is_stdout = !output || is_dash(output);
    struct stat target, other;
    if ((is_stdout ? fstat(STDOUT_FILENO, &target) : stat(output, &target)) != 0 || !S_ISREG(target.st_mode))
        return true;
    for (size_t i = 0; i < paths->count; i++) {
        if (status_of(paths->items[i], &other) && other.st_dev == target.st_dev &&
            other.st_ino == target.st_ino)
            return diag_error(diag, "%s: the output is also an input", is_stdout ? "stdout" : output);
    }
    /* A folder or a core file may lead to it without naming it. Ftrace text is what an earlier run wrote. */
    const struct input_format *format = is_stdout ? NULL : format_at(output);
    return !format || format->kind == INPUT_FTRACE_TEXT ||
           diag_error(diag, "%s: the output would overwrite a recording", output);
}

bool output_spares_input(const char *output, const struct read_options *options, struct diag *diag)
{
    return output_spares(output, &options->paths, diag) && output_spares(output, &options->schemas, diag);
}
