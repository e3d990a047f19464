#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "decoder/cli/command.h"
#include "decoder/reader/live/destination.h"
#include "decoder/reader/live/search.h"
#include "runtime/snapshot/stub.h"
#include "runtime/system/sys.h"

static void remove_file(const struct found_ring *found, struct diag *diag)
{
    if (unlink(found->path) != 0 && errno != ENOENT)
        diag_error(diag, "%s: cannot remove: %s", found->path, strerror(errno));
}

/* A process was killed while it made this file, or else its magic has been overwritten. */
static void clean_unfinished(const struct found_ring *found, struct diag *diag)
{
    const int fd = open(found->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && ut_stub_is_old(&status) && ut_lock_byte(fd, UT_LOCK_OWNER)) {
        if (ut_stub_is_empty(fd))
            remove_file(found, diag);
        else
            diag_damage(diag, "%s: %s; left in place", found->path, found->refusal);
    }
    close(fd);
}

static void clean_dead(const struct found_ring *found, struct destination *destination)
{
    struct diag *diag = destination->diag;
    struct ring_file ring;
    const char *refusal = found_ring_open(found, &ring, true);
    if (refusal) {
        if (refusal != found_ring_gone)
            diag_error(diag, "%s: %s", found->path, refusal);
        return;
    }
    /* Whoever holds the lock does the job, and whoever held it before may have done it. */
    const int error = ut_lock_byte(ring.fd, UT_LOCK_REMOVAL) ? 0 : errno;
    struct stat status;
    if (error == 0 && fstat(ring.fd, &status) == 0 && status.st_nlink > 0) {
        const enum dump_outcome outcome = destination_write(destination, found, &ring, UT_REASON_RECOVERED);
        if (outcome == DUMP_WHOLE)
            remove_file(found, diag);
        else if (outcome == DUMP_PARTIAL)
            diag_warning(diag, "%s: left in place, since its dump lacks a part of it", found->path);
    } else if (error != 0 && error != EAGAIN) {
        diag_error(diag, "%s: cannot lock: %s", found->path, strerror(error));
    }
    ring_file_close(&ring);
}

static void clean(const struct search *search, const char *output)
{
    struct destination destination;
    bool is_open = false;
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        if (found->liveness == UT_LIVENESS_ALIVE)
            continue;
        if (found->is_unfinished) {
            clean_unfinished(found, search->diag);
        } else if (*found->refusal) {
            diag_damage(search->diag, "%s: %s; left in place", found->path, found->refusal);
        } else if (found->liveness == UT_LIVENESS_UNKNOWN) {
            diag_warning(
                search->diag,
                "%s: its owner may be alive, under another kernel or on a file system with no locks; "
                "left in place. 'utrace dump' saves it",
                found->path);
        } else {
            if (!is_open && !destination_open(&destination, output, search->diag))
                return;
            is_open = true;
            clean_dead(found, &destination);
        }
    }
    if (is_open)
        destination_close(&destination);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {{"-o --output", option_text, 0, NULL}, {0}};
    const char *output = NULL;
    if (!options_parse((struct option_table[]){{rows, &output}, {0}}, words, count, NULL, diag))
        return;
    if (output && (!*output || strcmp(output, "-") == 0)) {
        diag_usage(diag, "-o needs a folder: a ring is removed only once its dump is on a disk");
        return;
    }
    struct search search;
    search_start(&search, diag);
    if (search.folder_error != 0 && search.folder_error != ENOENT) {
        diag_error(diag, "%s: cannot use it as the ring folder: %s", search.folder.path,
                   strerror(search.folder_error));
    } else {
        clean(&search, output);
    }
    search_release(&search);
}

const struct command clean_command = {
    .name = "clean",
    .summary = "Turn the ring files of dead processes into dumps, then remove them",
    .help = "usage: utrace clean [-o DIR]\n"
            "\n"
            "Writes a dump of each dead process's ring file in the ring folder (UTRACE_RING_DIR), and prints "
            "its\n"
            "path. A ring file is removed only when its whole dump has reached the disk.\n"
            "\n"
            "  -o, --output DIR  the folder to write to (default: UTRACE_DIR, else ~/.local/state/utrace)\n",
    .run = run,
};
