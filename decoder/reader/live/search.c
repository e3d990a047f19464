#include "decoder/reader/live/search.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decoder/reader/live/recovered.h"

/* Where each user's default ring folder is. */
#define SHARED_MEMORY "/dev/shm"
#define DEFAULT_FOLDERS "utrace-[0-9]*"

/* The ring in that file, which may be known already by another path. Null if it cannot be had. */
static struct found_ring *add_file(struct search *search, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    const struct file_id id = file_id_of(&status);
    struct found_ring *found = table_get(&search->files, &id, sizeof id);
    /* A file that was still being made may be finished by now. */
    if (found && found->path && !found->is_unfinished)
        return found;
    struct found_ring fresh;
    if (!found_ring_read(&fresh, path))
        return NULL;
    if (found && found->path) {
        fresh.path = found->path;
    } else {
        found = table_put(&search->files, &id, sizeof id);
        fresh.path = strdup(path);
        if (!found || !fresh.path || !ARRAY_PUSH(&search->rings, found)) {
            free(fresh.path);
            diag_no_memory(search->diag);
            return NULL;
        }
    }
    *found = fresh;
    return found;
}

/* Takes over the descriptor. Null if the folder has been read before. */
static DIR *open_new_folder(struct search *search, int fd)
{
    struct stat status;
    DIR *folder = NULL;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        const struct file_id id = file_id_of(&status);
        const uint32_t known = table_count(&search->folders);
        if (table_add(&search->folders, &id, sizeof id) >= known)
            folder = fdopendir(fd);
    }
    if (fd >= 0 && !folder)
        close(fd);
    return folder;
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Steps to the next entry that matches the glob and is of that type. Symlinks are not followed. */
static bool next_entry(DIR *folder, const char *folder_path, const char *glob, mode_t type,
                       char path[PATH_MAX])
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (fnmatch(glob, entry->d_name, 0) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (status.st_mode & S_IFMT) == type &&
            snprintf(path, PATH_MAX, "%s/%s", folder_path, entry->d_name) < PATH_MAX)
            return true;
    }
    return false;
}

static void read_folder(struct search *search, int fd, const char *folder_path)
{
    DIR *folder = open_new_folder(search, fd);
    if (!folder)
        return;
    for (char path[PATH_MAX]; next_entry(folder, folder_path, "*" UT_RING_SUFFIX, S_IFREG, path);)
        add_file(search, path);
    rewinddir(folder);
    for (char path[PATH_MAX]; next_entry(folder, folder_path, RUN_FOLDER_PREFIX "??????", S_IFDIR, path);)
        read_folder(search, open_folder(path), path);
    closedir(folder);
}

/* `root` is that of a container, or "". */
static void read_default_folders(struct search *search, const char *root, bool only_mark)
{
    char parent[64];
    snprintf(parent, sizeof parent, "%s" SHARED_MEMORY, root);
    DIR *folder = open_new_folder(search, open_folder(parent));
    if (!folder)
        return;
    for (char path[PATH_MAX]; !only_mark && next_entry(folder, parent, DEFAULT_FOLDERS, S_IFDIR, path);) {
        if (strcmp(path, search->folder.path) != 0)
            read_folder(search, open_folder(path), path);
    }
    closedir(folder);
}

/* Of the paths that lead to a process's ring, the plainest is kept, which also lasts longest. */
static struct found_ring *add_reference(struct search *search, pid_t task,
                                        const struct ring_reference *reference)
{
    char through_root[PATH_MAX + 32], through_proc[96];
    snprintf(through_root, sizeof through_root, "/proc/%d/root%s", task, reference->name);
    if (reference->fd >= 0)
        snprintf(through_proc, sizeof through_proc, "/proc/%d/fd/%d", task, reference->fd);
    else
        snprintf(through_proc, sizeof through_proc, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task,
                 reference->start, reference->end);
    struct stat wanted, status;
    const bool is_known = stat(through_proc, &wanted) == 0;
    const char *const paths[] = {reference->name, through_root, through_proc};
    for (size_t i = reference->kind == RING_NAME_FILE ? 0 : 2; i < COUNT_OF(paths); i++) {
        if (stat(paths[i], &status) != 0 || !S_ISREG(status.st_mode) ||
            (is_known && (status.st_dev != wanted.st_dev || status.st_ino != wanted.st_ino)))
            continue;
        struct found_ring *found = add_file(search, paths[i]);
        if (found) {
            found->kind = reference->kind;
            return found;
        }
    }
    return NULL;
}

static bool is_still_referenced(struct process *process, uint64_t ring_id)
{
    struct table references;
    process_find_rings(process, &references);
    const bool is_found = table_find(&references, &ring_id, sizeof ring_id) != TABLE_NONE;
    table_release(&references);
    return is_found;
}

/* Returns 0, or why the process cannot be examined. */
static int examine_process(struct search *search, struct process *process)
{
    int *error = table_get(&search->processes, &process->pid, sizeof process->pid);
    if (error)
        return *error;
    error = table_put(&search->processes, &process->pid, sizeof process->pid);
    struct table references = {0};
    if (!error || (*error = process_find_rings(process, &references)) == ENOMEM)
        diag_no_memory(search->diag);
    for (uint32_t i = 0; i < table_count(&references); i++) {
        const struct ring_reference *reference = table_value(&references, i);
        struct found_ring *found = add_reference(search, process->task, reference);
        if (found)
            found_ring_offer_owner(found, process);
        else if (is_still_referenced(process, reference->ring_id))
            diag_warning(
                search->diag,
                "process %d: its ring %s is out of reach. Run as root, or take a core with gcore and "
                "decode that",
                process->pid, reference->name);
    }
    table_release(&references);
    return error ? *error : ENOMEM;
}

/* Dead processes leave their rings beside those of the living. */
static void read_folders_of_rings(struct search *search)
{
    for (size_t i = 0, count = search->rings.count; i < count; i++) {
        const struct found_ring *found = search->rings.items[i];
        const char *slash = strrchr(found->path, '/');
        if (found->kind != RING_NAME_FILE || found->owner.pid == 0 || !slash)
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)(slash - found->path), found->path);
        read_folder(search, open_folder(path), path);
    }
}

static void read_everywhere(struct search *search)
{
    if (search->is_exhaustive)
        return;
    search->is_exhaustive = true;
    read_default_folders(search, "", !search->folder.is_default || geteuid() != 0);
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process process;
        if (pid <= 0 || pid == getpid() || !process_inspect(&process, pid) ||
            examine_process(search, &process) != 0)
            continue;
        char root[32];
        snprintf(root, sizeof root, "/proc/%d/root", process.task);
        read_default_folders(search, root, false);
    }
    closedir(proc);
    read_folders_of_rings(search);
}

void search_start(struct search *search, struct diag *diag)
{
    *search = (struct search){
        .diag = diag, .files.value_size = sizeof(struct found_ring), .processes.value_size = sizeof(int)};
    ut_folder_for_rings(&search->folder);
    const int fd = ut_folder_open(&search->folder, false);
    search->folder_error = fd < 0 ? -fd : 0;
    read_folder(search, fd, search->folder.path);
}

void search_release(struct search *search)
{
    for (size_t i = 0; i < search->rings.count; i++)
        free(search->rings.items[i]->path);
    free(search->rings.items);
    table_release(&search->files);
    table_release(&search->folders);
    table_release(&search->processes);
}

static int compare_rings(const void *left, const void *right)
{
    const struct found_ring *a = *(struct found_ring *const *)left, *b = *(struct found_ring *const *)right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid)
                            : COMPARE(a->identity.created_ns, b->identity.created_ns);
}

size_t search_choose_all(struct search *search)
{
    read_everywhere(search);
    ARRAY_SORT(&search->rings, compare_rings);
    size_t count = 0;
    for (size_t i = 0; i < search->rings.count; i++) {
        search->rings.items[i]->is_chosen = !search->rings.items[i]->is_unfinished;
        count += search->rings.items[i]->is_chosen;
    }
    return count;
}

static bool choose_by_pid(struct search *search, uint32_t pid, bool is_foreign)
{
    bool is_found = false;
    for (size_t i = 0; i < search->rings.count; i++) {
        struct found_ring *found = search->rings.items[i];
        if (found->pid == pid && found->is_foreign == is_foreign && !found->is_unfinished)
            is_found = found->is_chosen = true;
    }
    return is_found;
}

static bool choose_process(struct search *search, pid_t id)
{
    struct process process;
    const bool exists = process_inspect(&process, id);
    const int error = exists ? examine_process(search, &process) : 0;
    const uint32_t pid = (uint32_t)(exists ? process.pid : id);
    if (choose_by_pid(search, pid, false))
        return true;
    read_everywhere(search);
    if (choose_by_pid(search, pid, false) || choose_by_pid(search, pid, true))
        return true;
    char what[160], dump[UT_FILE_PATH_SIZE];
    if (!exists && recovered_find(&search->folder, pid, dump))
        return diag_error(search->diag, "process %d is gone, and its ring has been turned into the dump %s",
                          id, dump);
    if (error != 0)
        snprintf(what, sizeof what, "cannot examine process %d (%s), and found no ring of it", id,
                 strerror(error));
    else if (exists)
        snprintf(what, sizeof what, "process %d has no ring that can be reached from outside", id);
    else
        snprintf(what, sizeof what, "there is no process %d, and no ring that it left", id);
    search_report_absence(search, what);
    return false;
}

static bool choose_file(struct search *search, const char *path)
{
    struct found_ring *found = add_file(search, path);
    if (!found || *found->refusal)
        return diag_error(search->diag, "%s: %s", path, found ? found->refusal : strerror(errno));
    found->is_chosen = true;
    struct process process;
    if (!found->is_foreign && process_inspect(&process, (pid_t)found->pid))
        examine_process(search, &process);
    else if (found->liveness == UT_LIVENESS_ALIVE)
        read_everywhere(search);
    return true;
}

void search_choose_folder(struct search *search)
{
    for (size_t i = 0, count = search->rings.count; i < count; i++) {
        struct found_ring *found = search->rings.items[i];
        struct process process;
        found->is_chosen = !found->is_unfinished;
        if (found->liveness != UT_LIVENESS_DEAD && !found->is_foreign &&
            process_inspect(&process, (pid_t)found->pid))
            examine_process(search, &process);
    }
}

static pid_t parse_pid(const char *word)
{
    const unsigned long number = strtoul(word, NULL, 10);
    return word[strspn(word, "0123456789")] == '\0' && number <= INT32_MAX ? (pid_t)number : 0;
}

bool search_is_target(const char *word)
{
    return parse_pid(word) > 0 || strchr(word, '/') || strstr(word, UT_RING_SUFFIX) ||
           access(word, F_OK) == 0;
}

bool search_choose(struct search *search, const char *target)
{
    const pid_t pid = parse_pid(target);
    const bool is_found = pid > 0 ? choose_process(search, pid) : choose_file(search, target);
    ARRAY_SORT(&search->rings, compare_rings);
    return is_found;
}

bool search_narrow_to_one_process(struct search *search)
{
    /* The newest, which comes last, unless an older one is alive. */
    const struct found_ring *meant = NULL;
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        if (found->is_chosen &&
            (!meant || found->liveness == UT_LIVENESS_ALIVE || meant->liveness != UT_LIVENESS_ALIVE))
            meant = found;
    }
    for (size_t i = 0; meant && i < search->rings.count; i++) {
        struct found_ring *found = search->rings.items[i];
        const bool is_same_process = found->identity.pid_namespace == meant->identity.pid_namespace &&
                                     found->identity.start_ticks == meant->identity.start_ticks;
        if (found->is_chosen && !is_same_process && found->liveness == UT_LIVENESS_ALIVE)
            return diag_error(search->diag,
                              "pid %" PRIu32
                              " is alive in several pid namespaces. Name its ring file instead, "
                              "such as %s or %s",
                              found->pid, found->path, meant->path);
        found->is_chosen &= is_same_process && found->liveness == meant->liveness;
    }
    return true;
}

void search_report_absence(const struct search *search, const char *what)
{
    uint32_t examined = 0, closed = 0;
    for (uint32_t i = 0; i < table_count(&search->processes); i++) {
        const int error = *(const int *)table_value(&search->processes, i);
        examined += error == 0;
        closed += error == EACCES || error == EPERM;
    }
    char folder_note[128] = "", closed_note[128] = "";
    if (search->folder_error != 0)
        snprintf(folder_note, sizeof folder_note, " (%s)",
                 search->folder_error == EPERM ? "not used: it is a symlink, or not the user's own"
                                               : strerror(search->folder_error));
    if (closed > 0)
        snprintf(closed_note, sizeof closed_note,
                 "; %" PRIu32 " more can be examined only by their user or root", closed);
    diag_error(search->diag,
               "%s. Looked in the ring folder %s%s, which UTRACE_RING_DIR sets, and through /proc at %" PRIu32
               " %s%s",
               what, search->folder.path, folder_note, examined,
               examined == 1 ? "process and its container" : "processes and their containers", closed_note);
}
