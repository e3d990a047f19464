#include "decoder/analysis/run/evidence.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "decoder/analysis/explain/explain.h"
#include "decoder/analysis/run/environment.h"
#include "decoder/reader/input/input.h"
#include "decoder/reader/live/destination.h"
#include "decoder/reader/live/search.h"
#include "runtime/system/sys.h"

enum {
    ORPHAN_MIN_SECONDS = 60, /* A run locks its folder at once; this covers one that is held up in between. */
    COPY_SIZE = 1 << 30,
};

bool evidence_open(struct evidence *evidence, const char *folder, struct diag *diag)
{
    const char *keep = environment_value("UTRACE_KEEP");
    *evidence = (struct evidence){
        .diag = diag,
        .folder = folder,
        .had_folder = folder && access(folder, F_OK) == 0,
        .user_keeps_rings = keep && strcasestr(keep, "always"),
        .user_handles_crashes = environment_value("UTRACE_CRASH"),
        .started_ns = ut_clock_ns(CLOCK_REALTIME_COARSE), /* The clock of files' times. */
    };
    ut_folder_for_rings(&evidence->all_rings);
    const int parent = ut_folder_open(&evidence->all_rings, true);
    snprintf(evidence->rings, sizeof evidence->rings, "%s/" RUN_FOLDER_PREFIX "XXXXXX",
             evidence->all_rings.path);
    if (parent >= 0)
        close(parent);
    if (parent < 0 || !mkdtemp(evidence->rings) ||
        (evidence->rings_fd = ut_open(AT_FDCWD, evidence->rings, O_RDONLY | O_DIRECTORY)) < 0) {
        diag_warning(diag,
                     "%s: cannot make a folder for the job's rings: %s. The job runs unwatched; "
                     "UTRACE_RING_DIR names another place",
                     evidence->all_rings.path, strerror(parent < 0 ? -parent : errno));
        return false;
    }
    flock(evidence->rings_fd, LOCK_EX);
    if (keep && !evidence->user_keeps_rings)
        diag_warning(diag, "UTRACE_KEEP is set to %s, so a process that exits may be missing from the dumps",
                     keep);
    /* A rank that the launcher ends may exit with 0. */
    return (setenv("UTRACE_RING_DIR", evidence->rings, true) == 0 &&
            (keep || setenv("UTRACE_KEEP", "always", true) == 0)) ||
           diag_no_memory(diag);
}

/* Null at the end. */
static const char *next_name(DIR *folder, const char *glob)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fnmatch(glob, entry->d_name, 0) == 0)
            return entry->d_name;
    }
    return NULL;
}

/* Removes a run's ring folder. Its rings go with it, or up to the ring folder. */
static void dissolve(const char *path, bool keeps_rings)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const char *name; (name = next_name(folder, "*"));) {
        char above[NAME_MAX + 4];
        snprintf(above, sizeof above, "../%s", name);
        if (fnmatch("*" UT_RING_SUFFIX, name, 0) == 0 && keeps_rings)
            renameat(dirfd(folder), name, dirfd(folder), above);
        else if (fnmatch("*" UT_RING_SUFFIX, name, 0) == 0 || fnmatch(UT_RECOVERY_LOG "*", name, 0) == 0)
            unlinkat(dirfd(folder), name, 0);
    }
    closedir(folder);
    rmdir(path);
}

void evidence_adopt_orphans(const struct evidence *evidence)
{
    DIR *parent = opendir(evidence->all_rings.path);
    for (const char *name; (name = next_name(parent, RUN_FOLDER_PREFIX "??????"));) {
        char path[UT_FILE_PATH_SIZE + NAME_MAX];
        snprintf(path, sizeof path, "%s/%s", evidence->all_rings.path, name);
        const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
            status.st_mtime < time(NULL) - ORPHAN_MIN_SECONDS && flock(fd, LOCK_EX | LOCK_NB) == 0)
            dissolve(path, true);
        if (fd >= 0)
            close(fd);
    }
    if (parent)
        closedir(parent);
}

/* The pids of the job: those with a ring, and those whose ring a later process has turned into a dump. */
static void list_pids(const struct evidence *evidence, const struct search *search, struct table *pids)
{
    for (size_t i = 0; i < search->rings.count; i++)
        table_add(pids, &search->rings.items[i]->identity.pid, sizeof(uint32_t));
    static const char *const logs[] = {UT_RECOVERY_LOG, UT_RECOVERY_LOG ".old"};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        char line[UT_FILE_PATH_SIZE + 16];
        snprintf(line, sizeof line, "%s/%s", evidence->rings, logs[i]);
        FILE *log = fopen(line, "re");
        while (log && fgets(line, sizeof line, log))
            table_add(pids, &(uint32_t){(uint32_t)strtoul(line, NULL, 10)}, sizeof(uint32_t));
        if (log)
            fclose(log);
    }
}

typedef void dump_visitor(struct evidence *evidence, const char *path, bool is_of_settings);

/* The dumps that the job's processes wrote, by their names: TIME-HOST-PID-CAUSE-ID. */
static void visit_own_dumps(struct evidence *evidence, const struct table *pids, dump_visitor *visit)
{
    struct utsname system = {0};
    uname(&system);
    char host[49], glob[64];
    ut_safe_name(host, sizeof host, system.nodename);
    const int glob_size = snprintf(glob, sizeof glob, "*Z-%s-*", host);
    struct ut_folder folders[2];
    ut_folder_for_dumps(&folders[0], &folders[1]);
    for (size_t i = 0; i < COUNT_OF(folders) && table_count(pids) > 0; i++) {
        DIR *folder = opendir(folders[i].path);
        for (const char *name; (name = next_name(folder, glob));) {
            char *cause, path[UT_FILE_PATH_SIZE + NAME_MAX];
            const uint32_t pid = (uint32_t)strtoul(strchr(name, 'Z') + glob_size - 2, &cause, 10);
            snprintf(path, sizeof path, "%.*s/%s", UT_FOLDER_PATH_SIZE, folders[i].path, name);
            struct stat status;
            if (table_find(pids, &pid, sizeof pid) != TABLE_NONE &&
                fnmatch("-*" UT_DUMP_SUFFIX, cause, 0) == 0 && stat(path, &status) == 0 &&
                status.st_mtime * 1000000000 + status.st_mtim.tv_nsec >= evidence->started_ns)
                visit(evidence, path,
                      fnmatch("-recovered-*", cause, 0) == 0 ||
                          (fnmatch("-crash-*", cause, 0) == 0 && !evidence->user_handles_crashes));
        }
        if (folder)
            closedir(folder);
    }
}

static void note_dump(struct evidence *evidence, const char *path)
{
    char *copy = strdup(path);
    if (!copy || !ARRAY_PUSH(&evidence->dumps, copy)) {
        free(copy);
        diag_no_memory(evidence->diag);
    }
}

static bool copy_file(const char *from, const char *to)
{
    struct new_file copy;
    const int fd = open(from, O_RDONLY | O_CLOEXEC);
    bool is_copied = fd >= 0 && new_file_open(&copy, to, 0600) >= 0;
    if (is_copied) {
        ssize_t sent = 1;
        while (sent > 0)
            sent = sendfile(copy.fd, fd, NULL, COPY_SIZE);
        is_copied = new_file_close(&copy, sent == 0) && sent == 0;
    }
    if (fd >= 0)
        close(fd);
    return is_copied;
}

static void gather_dump(struct evidence *evidence, const char *path, bool is_of_settings)
{
    char gathered[UT_FILE_PATH_SIZE + NAME_MAX];
    snprintf(gathered, sizeof gathered, "%s/%s", evidence->dumped_to, basename(path));
    const bool was_there = access(gathered, F_OK) == 0;
    const bool is_there = was_there || copy_file(path, gathered);
    if (is_there && !was_there && is_of_settings)
        unlink(path);
    note_dump(evidence, is_there ? gathered : path);
}

static bool open_destination(struct evidence *evidence, struct destination *destination)
{
    if (!evidence->folder) {
        if (!destination_open(destination, NULL, evidence->diag))
            return false;
        char job[UT_DUMP_NAME_SIZE - 1];
        ut_safe_name(job, sizeof job, getenv(JOB_VARIABLE));
        snprintf(evidence->dumped_to, sizeof evidence->dumped_to, "%s/%s", destination->folder.path, job);
        destination_close(destination);
    } else {
        snprintf(evidence->dumped_to, sizeof evidence->dumped_to, "%s", evidence->folder);
    }
    return destination_open(destination, evidence->dumped_to, evidence->diag);
}

void evidence_dump(struct evidence *evidence)
{
    struct search search;
    struct destination destination;
    struct table pids = {0};
    search_start(&search, evidence->diag);
    search_choose_folder(&search);
    list_pids(evidence, &search, &pids);
    const size_t count = table_count(&pids);
    evidence->is_saved = count == 0;
    if (count > 0 && open_destination(evidence, &destination)) {
        evidence->is_saved = true;
        visit_own_dumps(evidence, &pids, gather_dump);
        for (size_t i = 0; i < search.rings.count; i++) {
            const struct found_ring *found = search.rings.items[i];
            if (!found->is_chosen)
                continue;
            const enum dump_outcome outcome = destination_dump(&destination, found, true);
            evidence->is_saved &= outcome == DUMP_WHOLE || outcome == DUMP_GONE;
            if (outcome == DUMP_WHOLE || outcome == DUMP_PARTIAL)
                note_dump(evidence, destination.last_path);
        }
        destination_close(&destination);
    }
    table_release(&pids);
    search_release(&search);
}

static void dump_as_precaution(struct evidence *evidence, struct destination *destination,
                               const struct search *search, uint64_t ring_id)
{
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        if (found->identity.ring_id == ring_id && destination_dump(destination, found, true) == DUMP_WHOLE) {
            note_dump(evidence, destination->last_path);
            evidence->precaution_count++;
        }
    }
}

bool evidence_note_closing(struct evidence *evidence, const char *name)
{
    char path[UT_FILE_PATH_SIZE + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", evidence->rings, name);
    struct found_ring closed;
    if (!found_ring_read(&closed, path) || closed.liveness != UT_LIVENESS_DEAD || closed.rank < 0 ||
        closed.status.forked || (closed.status.exited && closed.status.exit_status == 0))
        return false;
    struct search search;
    struct destination destination;
    bool is_open = false;
    search_start(&search, evidence->diag);
    for (size_t i = 0; i < search.rings.count; i++) {
        const struct found_ring *found = search.rings.items[i];
        if (found->liveness != UT_LIVENESS_ALIVE || found->rank < 0 || found->is_unfinished)
            continue;
        if (!is_open) {
            if (!(is_open = open_destination(evidence, &destination)))
                break;
            dump_as_precaution(evidence, &destination, &search, closed.identity.ring_id);
        }
        dump_as_precaution(evidence, &destination, &search, found->identity.ring_id);
    }
    if (is_open)
        destination_close(&destination);
    search_release(&search);
    return is_open;
}

void evidence_explain(const struct evidence *evidence, const char *event)
{
    struct diag *diag = evidence->diag;
    const struct read_options reading = {.paths = {evidence->dumps.items, evidence->dumps.count, 0},
                                         .threads = 1};
    struct output output;
    if (evidence->dumps.count == 0 || !output_open(&output, NULL, diag))
        return;
    output.fd = STDERR_FILENO;
    output_format(&output, "utrace: %s\n\n", event);
    output_flush(&output);
    struct input *input = input_open(&reading, INPUT_RECORDS, diag);
    if (input)
        explain(input, &(struct explain_options){.reading = reading}, &output);
    input_close(input);
    output_string(&output, "\nutrace: the dumps are in ");
    output_name(&output, evidence->dumped_to);
    output_char(&output, '\n');
    output_close(&output, diag);
}

static void remove_dump(struct evidence *evidence, const char *path, bool is_of_settings)
{
    if (is_of_settings && !evidence->user_keeps_rings)
        unlink(path);
}

void evidence_close(struct evidence *evidence, bool has_succeeded)
{
    if (has_succeeded && evidence->dumps.count == evidence->precaution_count) {
        for (size_t i = 0; i < evidence->dumps.count; i++)
            unlink(evidence->dumps.items[i]);
        if (!evidence->folder)
            rmdir(evidence->dumped_to);
        struct search search;
        struct table pids = {0};
        search_start(&search, evidence->diag);
        list_pids(evidence, &search, &pids);
        visit_own_dumps(evidence, &pids, remove_dump);
        table_release(&pids);
        search_release(&search);
    }
    const bool is_unsaved = !has_succeeded && !evidence->is_saved;
    if (is_unsaved)
        diag_warning(evidence->diag, "the job's ring files are kept in %s", evidence->all_rings.path);
    dissolve(evidence->rings, is_unsaved || evidence->user_keeps_rings);
    if (evidence->folder && !evidence->had_folder)
        rmdir(evidence->folder);
}
