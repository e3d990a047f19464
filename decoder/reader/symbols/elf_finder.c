#include "decoder/reader/symbols/elf_finder.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/reader/symbols/debuginfod.h"
#include "decoder/reader/symbols/symbol_list.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct answer {
    bool searched;
    struct elf_file *file;
};

/* One file is sought, or two where code and debug information have been split. */
struct hunt {
    struct diag *diag;
    const char *build_id;
    struct elf_file *code;
    struct elf_file *debug;
    struct elf_file *refused;
};

void elf_finder_release(struct elf_finder *finder)
{
    for (uint32_t i = 0; i < table_count(&finder->answers); i++)
        elf_file_close(((struct answer *)table_value(&finder->answers, i))->file);
    table_release(&finder->answers);
    for (uint32_t i = 0; i < table_count(&finder->maps); i++)
        symbol_list_release(table_value(&finder->maps, i));
    table_release(&finder->maps);
    for (size_t i = 0; i < finder->folders.count; i++)
        free(finder->folders.items[i]);
    free(finder->folders.items);
    elf_file_close(finder->vdso);
}

static const char *folder_fault(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return strerror(errno);
    return S_ISDIR(status.st_mode) ? NULL : strerror(ENOTDIR);
}

static bool add_folders(struct elf_finder *finder, const char *list)
{
    /* A folder may have a comma in its name. */
    const char *separators = folder_fault(list) ? "," : "";
    while (*(list += strspn(list, separators)) != '\0') {
        char *folder = strndup(list, strcspn(list, separators));
        if (!folder || !ARRAY_PUSH(&finder->folders, folder)) {
            free(folder);
            return diag_no_memory(finder->diag);
        }
        const char *fault = folder_fault(folder);
        if (fault)
            return diag_error(finder->diag, "--symbol-dir %s: %s", folder, fault);
        list += strlen(folder);
    }
    return true;
}

bool elf_finder_start(struct elf_finder *finder, char *const *lists, size_t count, struct diag *diag)
{
    *finder = (struct elf_finder){.diag = diag,
                                  .answers.value_size = sizeof(struct answer),
                                  .maps.value_size = sizeof(struct symbol_list)};
    for (size_t i = 0; i < count; i++) {
        if (!add_folders(finder, lists[i]))
            return false;
    }
    return true;
}

static bool has_debug_information(const struct elf_file *file)
{
    return file && (elf_file_has_section(file, ".debug_info") || elf_file_has_section(file, ".zdebug_info"));
}

static bool is_over(const struct hunt *hunt)
{
    return hunt->code && (has_debug_information(hunt->code) || has_debug_information(hunt->debug));
}

/* Where no id was recorded, the first file found sets the one that its partner must have. */
static const char *wanted_id(const struct hunt *hunt)
{
    return hunt->code ? hunt->code->build_id : hunt->debug ? hunt->debug->build_id : hunt->build_id;
}

/* Takes over `file`, which may be null. */
static void consider(struct hunt *hunt, struct elf_file *file)
{
    if (!file)
        return;
    const char *wanted = wanted_id(hunt);
    struct elf_file **place = NULL;
    if (*wanted != '\0' && !build_id_matches(wanted, file->build_id))
        place = hunt->refused ? NULL : &hunt->refused;
    else if (!hunt->code && elf_file_has_section(file, ".text"))
        place = &hunt->code;
    else if (!hunt->debug ? elf_file_has_section(file, ".symtab") || has_debug_information(file)
                          : !has_debug_information(hunt->debug) && has_debug_information(file))
        place = &hunt->debug;
    elf_file_close(place ? *place : file);
    if (place)
        *place = file;
}

/* A file that finds no room in memory must not pass for one that is missing. */
static struct elf_file *open_candidate(const struct hunt *hunt, const char *path)
{
    errno = 0;
    struct elf_file *file = elf_file_open(path);
    if (!file && errno == ENOMEM)
        diag_no_memory(hunt->diag);
    return file;
}

__attribute__((format(printf, 2, 3))) static void try_path(struct hunt *hunt, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < PATH_MAX && !is_over(hunt))
        consider(hunt, open_candidate(hunt, path));
}

/* The layouts of a distribution's debug folder and of perf's cache. */
static void try_build_id(struct hunt *hunt, const char *folder)
{
    static const char *const endings[] = {"", ".debug", "/elf", "/debug", "/vdso"};
    const char *id = hunt->code ? hunt->code->build_id : hunt->build_id;
    for (size_t i = 0; i < COUNT_OF(endings) && strlen(id) > 2; i++)
        try_path(hunt, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, endings[i]);
}

/* libdw finds a supplement by itself only in the system's debug folder, and at the path that it was made at.
 */
static void attach_supplement(const struct elf_finder *finder, struct elf_file *file)
{
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_file_supplement_id(file, build_id);
    if (*build_id == '\0')
        return;
    struct hunt hunt = {.diag = finder->diag, .build_id = build_id};
    for (size_t i = 0; i < finder->folders.count; i++)
        try_build_id(&hunt, finder->folders.items[i]);
    try_build_id(&hunt, SYSTEM_DEBUG_FOLDER);
    if (!hunt.debug)
        consider(&hunt, debuginfod_open(wanted_id(&hunt), DEBUGINFOD_DEBUG_FILE));
    file->supplement = hunt.debug;
    elf_file_close(hunt.code);
    elf_file_close(hunt.refused);
}

static void try_debug_link(struct hunt *hunt, const struct elf_finder *finder)
{
    GElf_Word checksum;
    const char *link = hunt->code ? dwelf_elf_gnu_debuglink(hunt->code->elf, &checksum) : NULL;
    if (!link || *hunt->code->build_id == '\0')
        return;
    const char *path = hunt->code->path;
    const int folder = (int)(basename(path) - path);
    for (size_t i = 0; i < finder->folders.count; i++)
        try_path(hunt, "%s/%s", finder->folders.items[i], link);
    try_path(hunt, "%.*s%s", folder, path, link);
    try_path(hunt, "%.*s.debug/%s", folder, path, link);
    try_path(hunt, SYSTEM_DEBUG_FOLDER "/%.*s%s", folder, path, link);
}

static void try_recorded_path(struct hunt *hunt, const char *path, enum elf_search search)
{
    struct elf_file *file = *path != '[' && !is_over(hunt) ? open_candidate(hunt, path) : NULL;
    if (!file)
        return;
    const bool can_be_checked = *hunt->build_id != '\0' || hunt->code || hunt->debug;
    if (can_be_checked || search == ELF_SEARCH_TRUSTING_PATH || *file->build_id == '\0')
        consider(hunt, file);
    else
        elf_file_close(file);
}

static struct elf_file *seek(const struct elf_finder *finder, const char *path, const char *build_id,
                             enum elf_search search)
{
    struct hunt hunt = {.diag = finder->diag, .build_id = build_id};
    char *const *folders = finder->folders.items;
    for (size_t i = 0; i < finder->folders.count; i++)
        try_path(&hunt, "%s/%s", folders[i], path + (*path == '/'));
    for (size_t i = 0; i < finder->folders.count; i++) {
        try_path(&hunt, "%s/%s", folders[i], basename(path));
        try_path(&hunt, "%s/%s.debug", folders[i], basename(path));
    }
    for (size_t i = 0; i < finder->folders.count; i++)
        try_build_id(&hunt, folders[i]);
    if (search != ELF_SEARCH_FOLDERS_ONLY || hunt.debug)
        try_recorded_path(&hunt, path, search);
    if (search != ELF_SEARCH_FOLDERS_ONLY || hunt.code) {
        try_build_id(&hunt, SYSTEM_DEBUG_FOLDER);
        try_debug_link(&hunt, finder);
        if (!hunt.code && *path != '[')
            consider(&hunt, debuginfod_open(wanted_id(&hunt), DEBUGINFOD_BINARY));
        if (!has_debug_information(hunt.code) && !has_debug_information(hunt.debug))
            consider(&hunt, debuginfod_open(wanted_id(&hunt), DEBUGINFOD_DEBUG_FILE));
    }
    struct elf_file *file = hunt.code ? hunt.code : hunt.debug;
    if (hunt.code)
        hunt.code->debug = hunt.debug;
    if (file)
        attach_supplement(finder, file);
    /* A stale file among the user's own is worth a word even when another serves. */
    if (hunt.refused && (!file || strcmp(hunt.refused->path, path) != 0)) {
        const char *found = hunt.refused->build_id;
        diag_warning(finder->diag, "%s is not used: its build id is %s, but that of the recorded %s is %s",
                     hunt.refused->path, *found ? found : "missing", basename(path),
                     *build_id || !file ? build_id : file->build_id);
    }
    elf_file_close(hunt.refused);
    return file;
}

struct elf_file *elf_finder_find(struct elf_finder *finder, const char *path, const char *build_id,
                                 enum elf_search search)
{
    char *request;
    const int length = asprintf(&request, "%d %s %s", search, build_id, path);
    struct answer *answer = length < 0 ? NULL : table_put(&finder->answers, request, (size_t)length);
    if (length >= 0)
        free(request);
    if (!answer) {
        diag_no_memory(finder->diag);
        return NULL;
    }
    if (!answer->searched)
        *answer = (struct answer){.searched = true, .file = seek(finder, path, build_id, search)};
    return answer->file;
}

struct elf_file *elf_finder_vdso(struct elf_finder *finder)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    /* The section headers end the image. */
    if (header && !finder->vdso)
        finder->vdso =
            elf_file_open_image("[vdso]", header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)));
    return finder->vdso;
}

static const struct symbol_table *read_map(struct elf_finder *finder, const char *path)
{
    struct symbol_list *list = table_put(&finder->maps, path, strlen(path));
    if (list && (list->text.count > 0 || (symbol_list_load(list, path) && symbol_list_parse_perf_map(list))))
        return &list->table;
    diag_no_memory(finder->diag);
    return NULL;
}

const struct symbol_table *elf_finder_perf_map(struct elf_finder *finder, uint32_t pid, bool ran_here,
                                               time_t ran_until)
{
    char name[PERF_MAP_PATH_SIZE], path[PATH_MAX];
    snprintf(name, sizeof name, PERF_MAP_PATH, pid);
    for (size_t i = 0; i < 2 * finder->folders.count; i++) {
        if (snprintf(path, sizeof path, "%s/%s", finder->folders.items[i / 2],
                     i % 2 ? basename(name) : name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return read_map(finder, path);
    }
    struct statx status;
    if (!ran_here || statx(AT_FDCWD, name, 0, STATX_UID | STATX_BTIME, &status) != 0)
        return NULL;
    /* Anybody can write in that folder, and pids are used again. */
    const char *fault = status.stx_uid != 0 && status.stx_uid != geteuid() ? "it belongs to another user"
                        : status.stx_mask & STATX_BTIME && status.stx_btime.tv_sec > ran_until
                            ? "it was made after the recording"
                            : NULL;
    if (!fault)
        return read_map(finder, name);
    diag_warning(finder->diag, "%s is not used: %s; to use it anyway, pass --symbol-dir /tmp", name, fault);
    return NULL;
}
