#include "decoder/analysis/profile/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/input/stores.h"
#include "decoder/support/files.h"
#include "decoder/support/progress.h"

enum {
    PIECE_SIZE = 16 * 1024,
};

/* A file or a pipe that is being opened. zlib unpacks gzip, and passes on all else unchanged. */
struct stream {
    const char *name;
    gzFile file;
    struct stat status;
    size_t size;
    uint8_t bytes[DUMP_SEARCH_SIZE];
};

/* In small pieces, since zlib gives nothing of a piece that ends in damage. */
static size_t read_more(struct stream *stream)
{
    stream->size = 0;
    while (stream->size < DUMP_SEARCH_SIZE) {
        const size_t wanted = MIN(DUMP_SEARCH_SIZE - stream->size, PIECE_SIZE);
        const int got = gzread(stream->file, stream->bytes + stream->size, (unsigned)wanted);
        if (got <= 0)
            break;
        stream->size += (size_t)got;
    }
    return stream->size;
}

static const char *stream_fault(const struct stream *stream)
{
    int code;
    gzerror(stream->file, &code);
    return code == Z_OK          ? NULL
           : code == Z_ERRNO     ? strerror(errno)
           : code == Z_BUF_ERROR ? "the gzip stream is cut short"
                                 : "the gzip stream is damaged";
}

/* Returns the new store, or STORE_NONE after an error. */
static uint32_t copy_stream(struct stream *stream, struct stores *stores, struct diag *diag)
{
    const uint32_t store = stores_add_spooled(stores, stream->name);
    do {
        if (store == STORE_NONE || !stores_append(stores, stream->bytes, stream->size))
            return STORE_NONE;
        progress_show("copying", stores_size(stores, store), 0);
    } while (read_more(stream) > 0);
    if (stream_fault(stream))
        diag_damage(diag, "%s: offset %jd: %s", stream->name, (intmax_t)gzoffset(stream->file),
                    stream_fault(stream));
    return store;
}

static bool open_recording(struct input *input, const char *path, struct diag *diag)
{
    if ((input->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        diag_error(diag, "%s: cannot open: %s", path, strerror(errno));
    else
        input->recording = perf_recording_open(input->fd, input->name, diag);
    return input->recording != NULL;
}

static bool open_copied_recording(struct input *input, struct stream *stream, struct diag *diag)
{
    if (!(input->copy = stores_create(diag)) || copy_stream(stream, input->copy, diag) == STORE_NONE ||
        !open_recording(input, stores_spool_path(input->copy), diag))
        return false;
    /* Binaries without a recorded build id are judged by whether they are newer than the recording. */
    if (S_ISREG(stream->status.st_mode))
        input->recording->modified = stream->status.st_mtim;
    return true;
}

static bool has_trace(struct input *input, struct diag *diag)
{
    return input->trace || (input->trace = trace_create(diag));
}

static bool add_trace_path(struct input *input, const char *path, struct diag *diag)
{
    if (has_trace(input, diag))
        trace_add_path(input->trace, path);
    return input->trace != NULL;
}

static bool add_stream(struct input *input, struct stream *stream, const char *path, bool is_alone,
                       struct diag *diag)
{
    const size_t size = read_more(stream);
    const bool is_plain_file =
        stream->name == path && S_ISREG(stream->status.st_mode) && gzdirect(stream->file);
    if (perf_recognises(stream->bytes, size)) {
        if (!is_alone)
            return diag_error(diag, "%s: a perf.data file cannot be joined with other inputs", stream->name);
        return is_plain_file ? open_recording(input, path, diag) : open_copied_recording(input, stream, diag);
    }
    if (is_plain_file && !is_alone)
        return add_trace_path(input, path, diag);
    if (!trace_accepts(path, stream->status.st_mode, stream->bytes, size))
        return diag_error(diag, "%s: %s", stream->name,
                          size > 0 ? "neither a perf.data file nor a utrace dump, ring file or core file"
                          : stream_fault(stream) ? stream_fault(stream)
                                                 : "it is empty");
    if (is_plain_file)
        return add_trace_path(input, path, diag);
    const uint32_t store =
        has_trace(input, diag) ? copy_stream(stream, input->trace->stores, diag) : STORE_NONE;
    if (store != STORE_NONE)
        trace_add_store(input->trace, store);
    return store != STORE_NONE;
}

/* `perf record --threads` and `--kcore` write a folder, whose main file is `data`. */
static bool add_folder(struct input *input, const char *path, bool is_alone, struct diag *diag)
{
    char *main_path;
    if (asprintf(&main_path, "%s/data", path) < 0)
        return diag_no_memory(diag);
    const struct file_start start = file_start_of(main_path);
    if (!is_alone || !perf_recognises(start.bytes, start.size)) {
        free(main_path);
        return add_trace_path(input, path, diag);
    }
    free(input->name);
    input->name = main_path;
    return open_recording(input, main_path, diag);
}

static const char *name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

static bool add_path(struct input *input, const char *path, bool is_alone, struct diag *diag)
{
    const char *name = name_of(path);
    const int fd =
        name != path ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 && !is_alone)
        return add_trace_path(input, path, diag);
    if (fd < 0 || fstat(fd, &status) != 0)
        return diag_error(diag, "%s: cannot open: %s", name, strerror(errno));
    struct stream *stream = S_ISDIR(status.st_mode) ? NULL : malloc(sizeof *stream);
    if (!stream || !(stream->file = gzdopen(fd, "rb"))) {
        close(fd);
        free(stream);
        return S_ISDIR(status.st_mode) ? add_folder(input, path, is_alone, diag) : diag_no_memory(diag);
    }
    stream->name = name;
    stream->status = status;
    const bool added = add_stream(input, stream, path, is_alone, diag);
    gzclose_r(stream->file);
    free(stream);
    return added;
}

struct input *input_open(char *const *paths, size_t count, struct diag *diag)
{
    struct input *input = malloc(sizeof *input);
    if (input)
        *input = (struct input){.name = strdup(name_of(paths[0])), .fd = -1};
    bool going = (input && input->name) || diag_no_memory(diag);
    for (size_t i = 0; input && going && i < count; i++)
        going = add_path(input, paths[i], count == 1, diag);
    if (input && going && (input->recording || trace_finish(input->trace)))
        return input;
    input_close(input);
    return NULL;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    perf_recording_close(input->recording);
    if (input->trace)
        trace_free(input->trace);
    if (input->fd >= 0)
        close(input->fd);
    if (input->copy)
        stores_free(input->copy);
    free(input->name);
    free(input);
}
