#include "decoder/export/ftrace/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/htrace/ftrace_text.h"
#include "decoder/reader/htrace/htrace.h"
#include "decoder/reader/input/overwrite.h"
#include "decoder/support/escape.h"
#include "decoder/support/files.h"

struct input_start {
    uint8_t bytes[DUMP_SEARCH_SIZE];
    size_t size;
};

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool cannot_read(const char *name, struct diag *diag)
{
    return diag_error(diag, "%s: cannot read: %s", name, strerror(errno));
}

static bool refuse(const char *name, const struct input_start *start, struct diag *diag)
{
    static const struct {
        const char *magic;
        const char *hint;
    } others[] = {
        {"\x1f\x8b", "; it is compressed with gzip, so unpack it first"},
        {"PERFILE2", "; it is a perf.data, which 'utrace report' reads"},
        {"\x17\x08\x44tracing", "; it is a trace.dat, which 'trace-cmd report' turns into ftrace text"},
        {"\xff\xfe", "; it is UTF-16 text, so save it as UTF-8"},
    };
    if (start->size == 0)
        return diag_error(diag, "%s: it is empty", name);
    const char *hint = "";
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (start->size >= strlen(others[i].magic) &&
            memcmp(start->bytes, others[i].magic, strlen(others[i].magic)) == 0)
            hint = others[i].hint;
    }
    char magic[ESCAPE_GROWTH * HTRACE_MAGIC_SIZE + 1];
    *escape_into(magic, start->bytes, MIN(start->size, HTRACE_MAGIC_SIZE), ESCAPE_QUOTED) = '\0';
    return diag_error(
        diag, "%s: wrong magic \"%s\": not a hiprofiler trace (" HTRACE_MAGIC "), dump or ring file%s", name,
        magic, hint);
}

/* Copies what can be read only once. `start` then serves as the buffer. */
static uint32_t spool(struct trace *trace, int fd, const char *name, struct input_start *start)
{
    const uint32_t store = stores_add_spooled(trace->stores, name);
    for (ssize_t size = (ssize_t)start->size; size > 0 && store != STORE_NONE;) {
        if (!stores_append(trace->stores, start->bytes, (size_t)size))
            return STORE_NONE;
        if ((size = read_fully(fd, start->bytes, sizeof start->bytes)) < 0) {
            cannot_read(name, trace->diag);
            return STORE_NONE;
        }
    }
    return store;
}

static bool add_open_file(struct convert_inputs *inputs, const char *path, int fd, struct input_start *start,
                          bool is_alone)
{
    struct trace *trace = inputs->trace;
    const char *name = is_dash(path) ? "stdin" : path;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return cannot_read(name, trace->diag);
    const bool is_folder = S_ISDIR(status.st_mode) && !is_dash(path);
    const ssize_t size = is_folder ? 0 : read_fully(fd, start->bytes, sizeof start->bytes);
    if (size < 0)
        return cannot_read(name, trace->diag);
    start->size = (size_t)size;
    /* The files of tracefs call themselves regular, and empty. */
    const bool is_rereadable = !is_dash(path) && S_ISREG(status.st_mode) && status.st_size > 0;
    const bool is_htrace = htrace_recognises(start->bytes, start->size);
    const bool is_text = !is_htrace && !trace_recognises(start->bytes, start->size) &&
                         ftrace_text_recognises(start->bytes, start->size);
    const bool is_ours = !is_htrace && !is_text &&
                         (is_folder || trace_accepts(path, status.st_mode, start->bytes, start->size));
    /* One ruined dump among those that a pattern names is damage, as it would be in a folder. */
    const bool is_ruined = !is_ours && !is_htrace && !is_text;
    if (is_ruined && (is_alone || !S_ISREG(status.st_mode) || fnmatch("*" UT_DUMP_SUFFIX, path, 0) != 0))
        return refuse(name, start, trace->diag);
    if (is_text && is_alone)
        return diag_error(trace->diag,
                          "%s: not a hiprofiler trace (magic " HTRACE_MAGIC
                          ") or a dump, but ftrace text, which can "
                          "only be merged with a second input",
                          name);
    inputs->has_dumps |= is_ours || is_ruined;
    if (is_folder || is_ruined || (is_ours && is_rereadable)) {
        trace_add_path(trace, path);
        return true;
    }
    const uint32_t store = is_rereadable ? stores_add_file(trace->stores, path, (uint64_t)status.st_size)
                                         : spool(trace, fd, name, start);
    if (store == STORE_NONE)
        return false;
    if (is_ours)
        trace_add_store(trace, store);
    else if (!ARRAY_PUSH(&inputs->kernel_traces,
                         (struct kernel_input){is_htrace ? KERNEL_HTRACE : KERNEL_TEXT, store}))
        return diag_no_memory(trace->diag);
    return true;
}

static bool add_path(struct convert_inputs *inputs, const char *path, bool is_alone)
{
    const int fd = is_dash(path) ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return cannot_read(path, inputs->trace->diag);
    struct input_start *start = malloc(sizeof *start);
    const bool added =
        start ? add_open_file(inputs, path, fd, start, is_alone) : diag_no_memory(inputs->trace->diag);
    free(start);
    if (!is_dash(path))
        close(fd);
    return added;
}

/* Each file once: a kernel trace that is named twice would double its events. */
static bool add_paths(struct convert_inputs *inputs, char *const *paths, size_t count)
{
    struct table seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct stat status;
        if (!input_status(paths[i], &status)) {
            ok = cannot_read(paths[i], inputs->trace->diag);
            break;
        }
        const uint64_t key[] = {status.st_dev, status.st_ino};
        if (table_find(&seen, key, sizeof key) == TABLE_NONE)
            ok = table_add(&seen, key, sizeof key) != TABLE_NONE ? add_path(inputs, paths[i], count == 1)
                                                                 : diag_no_memory(inputs->trace->diag);
    }
    table_release(&seen);
    return ok;
}

bool convert_inputs_open(struct convert_inputs *inputs, const struct ftrace_options *options,
                         struct diag *diag)
{
    *inputs = (struct convert_inputs){0};
    if (!output_spares(options->output, options->inputs, options->input_count, diag) ||
        !output_spares(options->output, options->schemas, options->schema_count, diag) ||
        !(inputs->schemas = schema_override_load(options->schemas, options->schema_count, diag)) ||
        !(inputs->trace = trace_create(diag)))
        return false;
    if (!add_paths(inputs, options->inputs, options->input_count))
        return false;
    return !inputs->has_dumps ||
           (trace_finish(inputs->trace) && schema_override_apply(inputs->schemas, inputs->trace));
}

void convert_inputs_release(struct convert_inputs *inputs)
{
    if (inputs->trace)
        trace_free(inputs->trace);
    schema_override_free(inputs->schemas);
    free(inputs->kernel_traces.items);
}
