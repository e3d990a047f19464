#include "decoder/reader/input/formats.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "decoder/reader/dumps/core_file.h"
#include "decoder/reader/dumps/dump_scan.h"
#include "decoder/reader/dumps/ring_file.h"
#include "decoder/reader/dumps/ring_name.h"
#include "decoder/reader/dumps/trace_build.h"
#include "decoder/reader/htrace/ftrace_text.h"
#include "decoder/reader/htrace/htrace.h"
#include "decoder/reader/perf/recording.h"
#include "decoder/reader/torch/flight_recorder.h"
#include "decoder/reader/torch/pickle.h"
#include "decoder/support/escape.h"

static bool is_dump(const void *start, size_t size)
{
    return size >= UT_MAGIC_SIZE && memcmp(start, UT_DUMP_MAGIC, UT_MAGIC_SIZE) == 0;
}

static bool is_ring(const void *start, size_t size)
{
    return size >= UT_MAGIC_SIZE && memcmp(start, UT_RING_MAGIC, UT_MAGIC_SIZE) == 0;
}

static bool is_core(const void *start, size_t size)
{
    return size > EI_NIDENT && memcmp(start, ELFMAG, SELFMAG) == 0 &&
           ((const char *)start)[EI_NIDENT] == ET_CORE;
}

static const struct input_format formats[] = {
    {"a dump", INPUT_RECORDS, is_dump, dump_scan, NULL},
    {"a ring file", INPUT_RECORDS, is_ring, NULL, trace_add_ring_file},
    {"a core file", INPUT_RECORDS, is_core, NULL, core_file_add},
    {"a perf.data file, which 'utrace report' reads", INPUT_PERF, perf_recognises, NULL, NULL},
    {"a hiprofiler trace, which 'utrace convert' turns into ftrace text", INPUT_HTRACE, htrace_recognises,
     NULL, NULL},
    {"ftrace text, which 'utrace convert' merges into its own", INPUT_FTRACE_TEXT, ftrace_text_recognises,
     NULL, NULL},
    {"a dump of PyTorch's flight recorder", INPUT_RECORDS, torch_recognises, torch_add_store, NULL},
};

const struct input_format *format_by_magic(const struct stream *stream)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].recognises(stream->bytes, stream->size))
            return &formats[i];
    }
    return NULL;
}

static bool starts_with(const struct stream *stream, const char *magic)
{
    return stream->size >= strlen(magic) && memcmp(stream->bytes, magic, strlen(magic)) == 0;
}

static bool is_otherwise_compressed(const struct stream *stream)
{
    return starts_with(stream, "\x28\xb5\x2f\xfd") || starts_with(stream, "\3757zXZ") ||
           starts_with(stream, "BZh") || starts_with(stream, "\x1f\x8b");
}

bool is_named_as_ours(const struct stream *stream)
{
    const char *name = basename(stream->name);
    /* A live ring may not be ready yet. */
    if (ring_name_parse(name, &(uint64_t){0}) == RING_NAME_FILE)
        return ring_file_liveness(&(struct ring_file){.fd = stream->fd}) != UT_LIVENESS_ALIVE;
    return fnmatch("*" UT_DUMP_SUFFIX, name, 0) == 0 ||
           ((stream->is_gzip || is_otherwise_compressed(stream)) &&
            (strstr(name, UT_DUMP_SUFFIX ".") || strstr(name, UT_RING_SUFFIX ".")));
}

static bool is_ring_with_damaged_header(const struct stream *stream)
{
    struct ring_file ring;
    if (!stream->is_rereadable || fnmatch("*" UT_RING_SUFFIX, stream->name, 0) != 0 ||
        ring_file_open(&ring, stream->name, false))
        return false;
    ring_file_close(&ring);
    return true;
}

const struct input_format *format_of(struct stream *stream, bool is_in_folder)
{
    /* No more is read than it takes: a folder may hold thousands of dumps. */
    const struct input_format *format = format_by_magic(stream);
    if (format)
        return format;
    stream_fill(stream);
    if ((format = format_by_magic(stream)) || is_otherwise_compressed(stream))
        return format;
    if (is_ring_with_damaged_header(stream))
        return &formats[1];
    /* An archive of the folder that it lies in is no damaged dump. */
    if (is_in_folder && stream->is_gzip && !is_named_as_ours(stream))
        return NULL;
    /* Damage or padding can reach further than the search does. A device's zeros never end. */
    const bool may_start_later =
        stream->size == DUMP_SEARCH_SIZE &&
        (fnmatch(stream->is_gzip ? "*" UT_DUMP_SUFFIX ".*" : "*" UT_DUMP_SUFFIX, stream->name, 0) == 0 ||
         (!is_in_folder && !S_ISCHR(stream->status.st_mode) &&
          block_is_padding(stream->bytes, UT_BLOCK_MAX)));
    return may_start_later || block_find_header(stream->bytes, stream->size) < stream->size ? &formats[0]
                                                                                            : NULL;
}

static const char *known_fault(const struct stream *stream)
{
    const size_t size = stream->size;
    if (stream->fault)
        return stream->fault;
    if (size == 0)
        return "it is empty";
    if (is_otherwise_compressed(stream))
        return "it is compressed, and not just with gzip; unpack it first";
    if (size < UT_MAGIC_SIZE &&
        (memcmp(stream->bytes, UT_DUMP_MAGIC, size) == 0 || memcmp(stream->bytes, UT_RING_MAGIC, size) == 0))
        return "it is cut off within its first bytes";
    if (block_is_padding(stream->bytes, size))
        return "it holds zeros where a header should be";
    if (starts_with(stream, "\x17\x08\x44tracing"))
        return "it is a trace.dat, which 'trace-cmd report' turns into ftrace text";
    if (starts_with(stream, "\xff\xfe"))
        return "it is UTF-16 text, so save it as UTF-8";
    return NULL;
}

static void refuse_pickle(const struct stream *stream, struct diag *diag)
{
    struct tree tree = {0};
    const bool has_fault = !pickle_read(&tree, stream->bytes, stream->size) && strstr(tree.fault, "opcode");
    diag_damage(diag, "%s: a pickle, but no dump of PyTorch's flight recorder%s%s", stream->name,
                has_fault ? ": " : "", has_fault ? tree.fault : "");
    tree_release(&tree);
}

void format_refuse(const struct stream *stream, unsigned kinds, struct diag *diag)
{
    char magic[ESCAPE_GROWTH * HTRACE_MAGIC_SIZE + 1];
    *escape_into(magic, stream->bytes, MIN(stream->size, HTRACE_MAGIC_SIZE), ESCAPE_QUOTED) = '\0';
    if (known_fault(stream))
        diag_damage(diag, "%s: %s", stream->name, known_fault(stream));
    else if (pickle_recognises(stream->bytes, stream->size))
        refuse_pickle(stream, diag);
    else if (kinds & INPUT_PERF)
        diag_damage(diag, "%s: neither a perf.data file nor a utrace dump, ring file or core file",
                    stream->name);
    else if (kinds & INPUT_HTRACE)
        diag_damage(diag,
                    "%s: wrong magic \"%s\": not a dump, a ring file, a core file or a hiprofiler trace "
                    "(" HTRACE_MAGIC ")",
                    stream->name, magic);
    else
        diag_damage(diag, "%s: not a dump, a ring file or a core file", stream->name);
}
