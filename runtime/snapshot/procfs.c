/* The loader's own list is no use to a dump: dl_iterate_phdr takes a lock that a hung thread may hold. */
#include "runtime/snapshot/procfs.h"

#include <elf.h>
#include <sys/stat.h>

#include "runtime/system/format.h"
#include "runtime/system/sys.h"
#include "schema/build_id.h"

enum {
    PATH_SIZE = 4096,
    PROGRAM_HEADERS_MAX = 64,
    KNOWN_MODULES_MAX = 1536,
};

struct scratch {
    char lines[2 * PATH_SIZE];
    char path[PATH_SIZE + 32];
    struct {
        struct ut_module module;
        char path[PATH_SIZE];
    } entry;
    Elf64_Phdr segments[PROGRAM_HEADERS_MAX];
    uint8_t notes[1024];
    uint32_t known_count;
    uint32_t known[KNOWN_MODULES_MAX]; /* The catalog's newest modules, as offsets divided by four. */
};
_Static_assert(sizeof(struct scratch) <= UT_LIVE_SCRATCH_SIZE, "callers supply no more");

static void proc_path(char *path, size_t size, int32_t pid, const char *name, const char *tail)
{
    if (pid == 0)
        ut_format(path, size, "/proc/thread-self/%s%s", name, tail);
    else
        ut_format(path, size, "/proc/%d/%s%s", pid, name, tail);
}

/* From the file, as its mapping may vanish at any moment. A replaced file's path ends in "(deleted)", and
 * fails. */
static void read_build_id(int32_t pid, struct scratch *scratch)
{
    proc_path(scratch->path, sizeof scratch->path, pid, "root", scratch->entry.path);
    struct stat status;
    if (scratch->entry.path[0] != '/' || stat(scratch->path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const int fd = ut_open(AT_FDCWD, scratch->path, O_RDONLY | O_NONBLOCK);
    Elf64_Ehdr header;
    if (fd >= 0 && ut_read_at(fd, &header, sizeof header, 0) == sizeof header &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        const ssize_t got = ut_read_at(fd, scratch->segments, sizeof scratch->segments, header.e_phoff);
        for (ssize_t i = 0; i < header.e_phnum && i < got / (ssize_t)sizeof(Elf64_Phdr); i++) {
            const Elf64_Phdr *segment = &scratch->segments[i];
            const size_t wanted =
                segment->p_filesz < sizeof scratch->notes ? segment->p_filesz : sizeof scratch->notes;
            const ssize_t size =
                segment->p_type == PT_NOTE ? ut_read_at(fd, scratch->notes, wanted, segment->p_offset) : 0;
            const struct ut_build_id id =
                ut_build_id_in_notes(scratch->notes, size > 0 ? (size_t)size : 0, segment->p_align);
            if (id.size > 0 && id.size <= UT_BUILD_ID_MAX) {
                scratch->entry.module.build_id_size = (uint32_t)id.size;
                memcpy(scratch->entry.module.build_id, id.bytes, id.size);
                break;
            }
        }
    }
    ut_close(fd);
}

static const char *take_hex(const char *text, uint64_t *value)
{
    static const char digits[] = "0123456789abcdef";
    *value = 0;
    for (const char *digit; *text && (digit = strchr(digits, *text)); text++)
        *value = *value << 4 | (uint64_t)(digit - digits);
    return text + (*text != '\0');
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH"; true for an executable mapping of a file, or the vDSO. */
static bool parse_mapping(const char *line, struct scratch *scratch)
{
    struct ut_module *module = &scratch->entry.module;
    *module = (struct ut_module){0};
    const char *permissions = take_hex(take_hex(line, &module->start), &module->end);
    if (strnlen(permissions, 5) < 5 || permissions[2] != 'x')
        return false;
    const char *rest = take_hex(permissions + 5, &module->file_offset);
    const char *path = strchr(rest, '/') ? strchr(rest, '/') : strstr(rest, "[vdso]");
    return path && ut_format(scratch->entry.path, sizeof scratch->entry.path, "%s", path);
}

static void list_known_modules(const struct ut_ring_view *view, struct scratch *scratch)
{
    scratch->known_count = 0;
    for (struct ut_catalog_walk walk = {0}; ut_ring_view_next_entry(view, &walk);) {
        const size_t offset = (size_t)(walk.body - view->base);
        if (walk.entry.kind == UT_ENTRY_MODULE && walk.entry.size > sizeof(struct ut_module) &&
            offset / 4 <= UINT32_MAX)
            scratch->known[scratch->known_count++ % KNOWN_MODULES_MAX] = (uint32_t)(offset / 4);
    }
}

/* Whether the catalog's last word on these addresses is this module. */
static bool is_known(const struct ut_ring_view *view, const struct scratch *scratch)
{
    const struct ut_module *found = &scratch->entry.module;
    struct ut_module latest = {0};
    const uint8_t *latest_path = NULL;
    for (uint32_t i = 0; i < scratch->known_count && i < KNOWN_MODULES_MAX; i++) {
        const uint8_t *body = view->base + (size_t)scratch->known[i] * 4;
        struct ut_module module;
        memcpy(&module, body, sizeof module);
        if (module.start < found->end && found->start < module.end &&
            module.seen_counter >= latest.seen_counter) {
            latest = module;
            latest_path = body + sizeof module;
        }
    }
    if (!latest_path || latest.start != found->start || latest.file_offset != found->file_offset)
        return false;
    /* An upgrade on disk does not change what is loaded. */
    static const char deleted[] = " (deleted)";
    size_t length = strlen(scratch->entry.path);
    if (length >= sizeof deleted && strcmp(scratch->entry.path + length - (sizeof deleted - 1), deleted) == 0)
        length -= sizeof deleted - 1;
    return length <= (size_t)(view->base + view->size - latest_path) &&
           memcmp(latest_path, scratch->entry.path, length) == 0;
}

void ut_procfs_new_modules(int32_t pid, const struct ut_ring_view *view, uint64_t counter, void *scratch,
                           void (*add)(void *context, const void *body, uint32_t size), void *context)
{
    struct scratch *work = scratch;
    proc_path(work->path, sizeof work->path, pid, "maps", "");
    /* Emulators translate this name alone. It is empty once the main thread has exited. */
    if (pid == 0 && ut_read_file("/proc/self/maps", work->lines, 2) > 0)
        ut_format(work->path, sizeof work->path, "/proc/self/maps");
    const int fd = ut_open(AT_FDCWD, work->path, O_RDONLY);
    if (fd < 0)
        return;
    list_known_modules(view, work);
    size_t held = 0;
    ssize_t got;
    for (uint64_t offset = 0;
         (got = ut_read_at(fd, work->lines + held, sizeof work->lines - held, offset)) > 0;
         offset += (uint64_t)got) {
        held += (size_t)got;
        char *line = work->lines;
        for (char *end; (end = memchr(line, '\n', held)); line = end + 1) {
            *end = '\0';
            held -= (size_t)(end + 1 - line);
            if (!parse_mapping(line, work) || is_known(view, work))
                continue;
            work->entry.module.seen_counter = counter;
            read_build_id(pid, work);
            add(context, &work->entry, (uint32_t)(sizeof work->entry.module + strlen(work->entry.path) + 1));
        }
        memmove(work->lines, line, held);
    }
    ut_close(fd);
}

static void write_module(void *writer, const void *body, uint32_t size)
{
    ut_dump_writer_entry(writer, UT_ENTRY_MODULE, 0, body, size);
}

static void add_modules(int32_t pid, const struct ut_ring_view *view, struct ut_dump_writer *writer,
                        void *scratch)
{
    /* The ring's own clock may not be ours to read, and its newest anchor is as good. */
    uint64_t counter = 0;
    for (size_t i = 0; i < UT_ANCHOR_SLOTS; i++) {
        const uint64_t anchored = ut_ring_view_header(view)->anchors[i].counter;
        counter = anchored > counter ? anchored : counter;
    }
    ut_procfs_new_modules(pid, view, counter, scratch, write_module, writer);
}

static void name_thread(int32_t pid, const struct ut_process *process, uint32_t tid,
                        char name[UT_THREAD_NAME_SIZE])
{
    char path[64];
    if (pid == 0)
        ut_format(path, sizeof path, "/proc/self/task/%u/comm", tid);
    else if ((uint32_t)pid == process->pid)
        ut_format(path, sizeof path, "/proc/%d/task/%u/comm", pid, tid);
    else /* In another pid namespace, where its threads have other ids. */
        return;
    char present[UT_THREAD_NAME_SIZE + 1] = "";
    const size_t length = ut_read_file(path, present, sizeof present);
    if (length > 1) {
        present[length - 1] = '\0';
        memcpy(name, present, UT_THREAD_NAME_SIZE);
    }
}

const struct ut_live_hooks ut_procfs_hooks = {add_modules, name_thread};
