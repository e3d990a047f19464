#include "decoder/report/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "decoder/sources/stores.h"
#include "decoder/support/progress.h"

enum {
    START_SIZE = 64,
    COPY_SIZE = 64 * 1024,
};

struct start {
    uint8_t bytes[START_SIZE];
    size_t size;
};

static struct start start_of(int fd)
{
    struct start start;
    const ssize_t got = pread(fd, start.bytes, sizeof start.bytes, 0);
    start.size = got < 0 ? 0 : (size_t)got;
    return start;
}

static bool refuse(const char *name, size_t size, struct diag *diag)
{
    return diag_error(diag, "%s: %s", name,
                      size == 0 ? "it is empty"
                                : "neither a perf.data file nor a utrace dump, ring file or core file");
}

/* zlib passes on unchanged what is not gzip. */
static bool copy_stream(struct stores *copy, gzFile stream, const char *name, struct diag *diag)
{
    char buffer[COPY_SIZE];
    uint64_t total = 0;
    for (int got; (got = gzread(stream, buffer, sizeof buffer)) > 0; total += (size_t)got) {
        if (total == 0 && !perf_recognises(buffer, (size_t)got) && !trace_recognises(buffer, (size_t)got))
            return refuse(name, (size_t)got, diag);
        if (!stores_append(copy, buffer, (size_t)got))
            return false;
        progress_show("copying", total, 0);
    }
    int code;
    gzerror(stream, &code);
    if (code != Z_OK)
        diag_damage(diag, "%s: offset %jd: %s", name, (intmax_t)gzoffset(stream),
                    code == Z_ERRNO       ? strerror(errno)
                    : code == Z_BUF_ERROR ? "the gzip stream is cut short"
                                          : "the gzip stream is damaged");
    return total > 0 || refuse(name, 0, diag);
}

/* Takes over `fd`, and returns the path of an unnamed temporary file; or null after an error. */
static const char *make_copy(struct input *input, int fd, const char *name, struct diag *diag)
{
    struct stores *copy = stores_create(diag);
    gzFile stream = copy && ARRAY_RESERVE(&input->copies, input->copies.count + 1) ? gzdopen(fd, "rb") : NULL;
    if (!stream) {
        close(fd);
        if (copy)
            stores_free(copy);
        diag_no_memory(diag);
        return NULL;
    }
    input->copies.items[input->copies.count++] = copy;
    const bool copied = stores_add_spooled(copy, name) != STORE_NONE && copy_stream(copy, stream, name, diag);
    gzclose_r(stream);
    return copied ? stores_spool_path(copy) : NULL;
}

static bool has_trace(struct input *input, struct diag *diag)
{
    return input->trace || (input->trace = trace_create(diag));
}

/* Through memory, so that messages name the stream and not its copy. */
static bool add_copied_dump(struct input *input, int fd, const char *name, struct diag *diag)
{
    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return diag_error(diag, "%s: cannot read: %s", name, strerror(errno));
    trace_add_dump_bytes(input->trace, name, bytes, size);
    munmap(bytes, size);
    return true;
}

/* A dump whose start is damaged shows only further in. */
static bool is_salvageable(const char *path)
{
    struct trace *trace = trace_open((char *[]){(char *)path}, 1, &(struct diag){.quiet = true});
    if (trace)
        trace_free(trace);
    return trace != NULL;
}

/* Takes over `fd`. `path` differs from `name` for a copy. */
static bool add_regular_file(struct input *input, int fd, const char *path, const char *name, bool is_alone,
                             struct diag *diag)
{
    const struct start start = start_of(fd);
    if (perf_recognises(start.bytes, start.size) && is_alone) {
        input->fd = fd;
        input->recording = perf_recording_open(fd, input->name, diag);
        return input->recording != NULL;
    }
    bool added = has_trace(input, diag);
    if (perf_recognises(start.bytes, start.size))
        added = diag_error(diag, "%s: a perf.data file cannot be joined with other inputs", name);
    else if (is_alone && !trace_recognises(start.bytes, start.size) && !is_salvageable(path))
        added = refuse(name, start.size, diag);
    else if (added && path != name && start.size >= UT_MAGIC_SIZE &&
             memcmp(start.bytes, UT_DUMP_MAGIC, UT_MAGIC_SIZE) == 0)
        added = add_copied_dump(input, fd, name, diag);
    else if (added)
        trace_add_path(input->trace, path);
    close(fd);
    return added;
}

/* `perf record --threads` and `--kcore` write a folder, whose main file is `data`. */
static bool add_folder(struct input *input, const char *path, bool is_alone, struct diag *diag)
{
    char *main_path;
    if (asprintf(&main_path, "%s/data", path) < 0)
        return diag_no_memory(diag);
    const int fd = is_alone ? open(main_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    const struct start start = start_of(fd);
    if (perf_recognises(start.bytes, start.size)) {
        free(input->name);
        input->name = main_path;
        return add_regular_file(input, fd, main_path, main_path, true, diag);
    }
    if (fd >= 0)
        close(fd);
    free(main_path);
    if (has_trace(input, diag))
        trace_add_path(input->trace, path);
    return input->trace != NULL;
}

static const char *name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

static bool add_path(struct input *input, const char *path, bool is_alone, struct diag *diag)
{
    const char *name = name_of(path);
    const bool is_stdin = name != path;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 && !is_alone) {
        diag_damage(diag, "%s: cannot open: %s", name, strerror(errno));
        return has_trace(input, diag);
    }
    if (fd < 0 || fstat(fd, &status) != 0)
        return diag_error(diag, "%s: cannot open: %s", name, strerror(errno));
    if (S_ISDIR(status.st_mode)) {
        close(fd);
        return add_folder(input, path, is_alone, diag);
    }
    const struct start start = start_of(fd);
    if (is_stdin || !S_ISREG(status.st_mode) ||
        (start.size >= 2 && memcmp(start.bytes, "\x1f\x8b", 2) == 0)) {
        if (!(path = make_copy(input, fd, name, diag)))
            return false;
        if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
            return diag_error(diag, "%s: cannot open its temporary copy: %s", name, strerror(errno));
        /* Binaries without a recorded build id are judged by whether they are newer than the recording. */
        if (S_ISREG(status.st_mode))
            futimens(fd, (const struct timespec[]){status.st_atim, status.st_mtim});
    }
    return add_regular_file(input, fd, path, name, is_alone, diag);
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
    for (size_t i = 0; i < input->copies.count; i++)
        stores_free(input->copies.items[i]);
    free(input->copies.items);
    free(input->name);
    free(input);
}

static bool is_among(const struct stat *target, char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if ((strcmp(paths[i], "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(paths[i], &status)) == 0 &&
            status.st_dev == target->st_dev && status.st_ino == target->st_ino)
            return true;
    }
    return false;
}

bool output_spares(const char *output, char *const *paths, size_t count, struct diag *diag)
{
    struct stat target;
    if (!output || strcmp(output, "-") == 0 || stat(output, &target) != 0 || !S_ISREG(target.st_mode))
        return true;
    if (is_among(&target, paths, count))
        return diag_error(diag, "%s: the output is also an input", output);
    /* A folder may lead to it without naming it. */
    const int fd = open(output, O_RDONLY | O_CLOEXEC);
    const struct start start = start_of(fd);
    if (fd >= 0)
        close(fd);
    return (!perf_recognises(start.bytes, start.size) && !trace_recognises(start.bytes, start.size)) ||
           diag_error(diag, "%s: the output would overwrite a recording", output);
}
