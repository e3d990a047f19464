/* Turns paths into dumps: searches folders, tells files apart by their content, and snapshots rings. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/reader/dumps/core_file.h"
#include "decoder/reader/dumps/ring_file.h"
#include "decoder/reader/dumps/ring_name.h"
#include "decoder/reader/dumps/trace_index.h"
#include "decoder/support/files.h"
#include "decoder/support/progress.h"

enum content {
    CONTENT_OTHER,
    CONTENT_DUMP,
    CONTENT_RING,
    CONTENT_CORE,
};

static bool starts_with(const void *bytes, size_t size, const char *magic, size_t magic_size)
{
    return size >= magic_size && memcmp(bytes, magic, magic_size) == 0;
}

static enum content classify(const uint8_t *start, size_t size)
{
    enum {
        ELF_TYPE_OFFSET = 16,
        ELF_TYPE_CORE = 4,
    };
    if (starts_with(start, size, UT_DUMP_MAGIC, UT_MAGIC_SIZE))
        return CONTENT_DUMP;
    if (starts_with(start, size, UT_RING_MAGIC, UT_MAGIC_SIZE))
        return CONTENT_RING;
    if (starts_with(start, size, "\177ELF", 4) && size > ELF_TYPE_OFFSET &&
        start[ELF_TYPE_OFFSET] == ELF_TYPE_CORE)
        return CONTENT_CORE;
    return CONTENT_OTHER;
}

bool trace_recognises(const void *start, size_t size)
{
    return classify(start, size) != CONTENT_OTHER;
}

static bool spool(void *context, const void *bytes, size_t size)
{
    return stores_append(context, bytes, size);
}

static void scan_or_fail(struct trace *trace, uint32_t store, bool filled)
{
    if (store != STORE_NONE && filled)
        dump_scan(trace, store);
    else
        trace->index->failed = true;
}

void trace_add_dump_bytes(struct trace *trace, const char *name, const void *bytes, size_t size)
{
    const uint32_t store = stores_add_spooled(trace->stores, name);
    scan_or_fail(trace, store, store != STORE_NONE && stores_append(trace->stores, bytes, size));
}

static void add_ring(struct trace *trace, const char *name, struct ring_file *ring, enum ut_reason reason)
{
    const uint32_t store = stores_add_spooled(trace->stores, name);
    struct ut_snapshot_request request = {
        .cause.reason = (uint16_t)reason, .sink = spool, .sink_context = trace->stores};
    ring->diag = trace->diag;
    ring->name = name;
    const bool taken = store != STORE_NONE && ring_file_snapshot(ring, &request);
    if (!taken && trace->diag->errors == 0)
        trace_no_memory(trace);
    if (ring->shrank)
        diag_damage(trace->diag, "%s: the ring file shrank while it was read", name);
    scan_or_fail(trace, store, taken);
}

void trace_add_ring_bytes(struct trace *trace, const char *name, const void *bytes, size_t size,
                          enum ut_reason reason, bool with_volatile)
{
    struct ring_file ring = {.fd = -1};
    const char *refusal = ut_ring_view_init(&ring.view, bytes, size, with_volatile);
    if (refusal)
        diag_damage(trace->diag, "%s: %s", name, refusal);
    else
        add_ring(trace, name, &ring, reason);
}

static void add_ring_file(struct trace *trace, const char *name, const char *path)
{
    struct ring_file ring;
    const char *refusal = ring_file_open(&ring, path, false);
    if (refusal) {
        diag_damage(trace->diag, "%s: %s", name, refusal);
        return;
    }
    if (ring_file_liveness(&ring) == UT_LIVENESS_ALIVE)
        ring_file_attach_spill(&ring, 0);
    add_ring(trace, name, &ring, UT_REASON_RING_FILE);
    ring_file_close(&ring);
}

/* Rings and cores are mapped, so they need a temporary file to themselves. */
static void add_mapped_store(struct trace *trace, uint32_t store, enum content content)
{
    const char *name = stores_name(trace->stores, store);
    uint8_t *buffer = trace->index->buffers->raw;
    struct stores *own = stores_create(trace->diag);
    bool copied = own && stores_add_spooled(own, name) != STORE_NONE;
    for (uint64_t offset = 0; copied && offset < stores_size(trace->stores, store); offset += UT_BLOCK_MAX) {
        const ssize_t size = stores_read(trace->stores, store, offset, buffer, UT_BLOCK_MAX);
        copied = size > 0 && stores_append(own, buffer, (size_t)size);
    }
    if (!copied) {
        trace->index->failed = true;
        diag_error(trace->diag, "%s: cannot copy it", name);
    } else if (content == CONTENT_RING) {
        add_ring_file(trace, name, stores_spool_path(own));
    } else {
        core_file_add(trace, stores_spool_path(own));
    }
    stores_free(own);
}

void trace_add_store(struct trace *trace, uint32_t store)
{
    uint8_t start[FILE_START_SIZE];
    const ssize_t size = stores_read(trace->stores, store, 0, start, sizeof start);
    const enum content content = classify(start, size > 0 ? (size_t)size : 0);
    if (content == CONTENT_RING || content == CONTENT_CORE)
        add_mapped_store(trace, store, content);
    else
        dump_scan(trace, store);
}

/* `buffer` holds the first `size` bytes. */
static void add_stream(struct trace *trace, const char *name, int fd, uint8_t *buffer, ssize_t size)
{
    const uint32_t store = stores_add_spooled(trace->stores, name);
    bool copied = store != STORE_NONE;
    for (; copied && size > 0; size = read_fully(fd, buffer, DUMP_SEARCH_SIZE))
        copied = stores_append(trace->stores, buffer, (size_t)size);
    if (size < 0)
        diag_damage(trace->diag, "%s: cannot read: %s", name, strerror(errno));
    if (copied)
        trace_add_store(trace, store);
    else
        trace->index->failed = true;
}

static bool has_suffix(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) && strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static bool is_compressed(const uint8_t *start, size_t size)
{
    return starts_with(start, size, "\x1f\x8b", 2) || starts_with(start, size, "\x28\xb5\x2f\xfd", 4) ||
           starts_with(start, size, "\3757zXZ", 5) || starts_with(start, size, "BZh", 3);
}

static enum content judge(const char *path, mode_t mode, const uint8_t *start, size_t size, bool in_folder)
{
    const enum content content = classify(start, size);
    if (content != CONTENT_OTHER)
        return content;
    /* Damage or padding can reach further than the search does. A device's zeros never end. */
    const bool may_start_later = size == DUMP_SEARCH_SIZE && !is_compressed(start, size) &&
                                 (has_suffix(path, UT_DUMP_SUFFIX) ||
                                  (!in_folder && !S_ISCHR(mode) && block_is_padding(start, UT_BLOCK_MAX)));
    return may_start_later || block_find_header(start, size) < size ? CONTENT_DUMP : CONTENT_OTHER;
}

bool trace_accepts(const char *path, mode_t mode, const void *start, size_t size)
{
    return judge(path, mode, start, size, false) != CONTENT_OTHER;
}

/* No more than it takes to judge it: a folder may hold thousands of dumps. */
static ssize_t read_start(int fd, uint8_t *start)
{
    const ssize_t size = read_fully(fd, start, FILE_START_SIZE);
    if (size < FILE_START_SIZE || trace_recognises(start, FILE_START_SIZE))
        return size;
    const ssize_t more = read_fully(fd, start + FILE_START_SIZE, DUMP_SEARCH_SIZE - FILE_START_SIZE);
    return more < 0 ? more : size + more;
}

static const char *describe_other(const uint8_t *start, size_t size)
{
    if (size == 0)
        return "it is empty";
    if (is_compressed(start, size))
        return "it is compressed; unpack it first";
    if (size < UT_MAGIC_SIZE &&
        (memcmp(start, UT_DUMP_MAGIC, size) == 0 || memcmp(start, UT_RING_MAGIC, size) == 0))
        return "it is cut off within its first bytes";
    if (block_is_padding(start, size))
        return "it holds zeros where a header should be";
    return "not a dump, a ring file or a core file";
}

/* Whether its name says that the file once was, or holds, something to read. A live ring may not be ready. */
static bool is_named_as_ours(const char *path, int fd, const uint8_t *start, size_t size)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (ring_name_parse(path, &(uint64_t){0}) == RING_NAME_FILE)
        return ring_file_liveness(&(struct ring_file){.fd = fd}) != UT_LIVENESS_ALIVE;
    return has_suffix(name, UT_DUMP_SUFFIX) ||
           (is_compressed(start, size) &&
            (strstr(name, UT_DUMP_SUFFIX ".") || strstr(name, UT_RING_SUFFIX ".")));
}

/* Returns whether it was something to read. Other files are no fault in a folder, unless named as ours are.
 */
static bool add_open_file(struct trace *trace, const char *path, int fd, bool in_folder)
{
    uint8_t *start = malloc(DUMP_SEARCH_SIZE);
    if (!start)
        return trace_no_memory(trace);
    const ssize_t size = read_start(fd, start);
    const int error = errno;
    struct stat status = {0};
    const bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fd != STDIN_FILENO;
    const enum content content = judge(path, status.st_mode, start, (size_t)MAX(size, 0), in_folder);
    const bool is_expected =
        !in_folder || (content == CONTENT_OTHER && is_named_as_ours(path, fd, start, (size_t)MAX(size, 0)));

    if (size < 0)
        diag_damage(trace->diag, "%s: cannot read: %s", path, strerror(error));
    else if (content == CONTENT_OTHER && is_expected)
        diag_damage(trace->diag, "%s: %s", path, describe_other(start, (size_t)size));
    else if (content != CONTENT_OTHER && !is_file)
        add_stream(trace, path, fd, start, size);
    else if (content == CONTENT_DUMP)
        scan_or_fail(trace, stores_add_file(trace->stores, path, (uint64_t)status.st_size), true);
    else if (content == CONTENT_RING)
        add_ring_file(trace, path, path);
    else if (content == CONTENT_CORE)
        core_file_add(trace, path);
    free(start);
    return content != CONTENT_OTHER || is_expected;
}

static bool add_file(struct trace *trace, const char *path, bool in_folder)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | (in_folder ? O_NONBLOCK : 0));
    if (fd < 0) {
        if (!in_folder || errno != ENOENT)
            diag_damage(trace->diag, "%s: cannot open: %s", path, strerror(errno));
        return false;
    }
    const bool found = add_open_file(trace, path, fd, in_folder);
    close(fd);
    return found;
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* Links to files are followed; links to folders are not, as they can loop. */
static void add_folder(struct trace *trace, const char *path)
{
    char *roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk) {
        diag_damage(trace->diag, "%s: cannot open: %s", path, strerror(errno));
        return;
    }
    uint64_t found = 0;
    for (const FTSENT *entry; !trace->index->failed && (entry = fts_read(walk));) {
        struct stat target;
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
            (entry->fts_info == FTS_NS && entry->fts_errno != ENOENT))
            diag_damage(trace->diag, "%s: cannot open: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_F || (entry->fts_info == FTS_SL &&
                                              stat(entry->fts_path, &target) == 0 && S_ISREG(target.st_mode)))
            found += add_file(trace, entry->fts_path, true);
        progress_show("opening files", found, 0);
    }
    fts_close(walk);
    if (found == 0)
        diag_warning(trace->diag, "%s: no dump, ring file or core file in this folder", path);
}

void trace_add_path(struct trace *trace, const char *path)
{
    struct stat status;
    if (trace->index->failed)
        return;
    if (strcmp(path, "-") == 0)
        add_open_file(trace, "stdin", STDIN_FILENO, false);
    else if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        add_folder(trace, path);
    else
        add_file(trace, path, false);
}
