#include "decoder/reader/live/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "decoder/reader/live/threads.h"
#include "runtime/snapshot/procfs.h"
#include "runtime/system/sys.h"

static int open_named_folder(struct ut_folder *folder, const char *path)
{
    int length = snprintf(folder->path, sizeof folder->path, "%s", path);
    if ((size_t)length >= sizeof folder->path)
        return -ENAMETOOLONG;
    while (length > 1 && folder->path[length - 1] == '/')
        folder->path[--length] = '\0';
    return ut_folder_open(folder, true);
}

static int open_dump_folder(struct ut_folder *folder)
{
    struct ut_folder fallback;
    ut_folder_for_dumps(folder, &fallback);
    const int fd = ut_folder_open(folder, true);
    if (fd >= 0 || !*fallback.path)
        return fd;
    *folder = fallback;
    return ut_folder_open(folder, true);
}

bool destination_open(struct destination *destination, const char *path, struct diag *diag)
{
    *destination = (struct destination){.diag = diag, .folder_fd = -1};
    if (path && strcmp(path, "-") == 0)
        return !isatty(STDOUT_FILENO) ||
               diag_error(diag, "a dump is binary: send stdout to a file or a pipe");
    struct ut_folder *folder = &destination->folder;
    const int fd = path ? open_named_folder(folder, path) : open_dump_folder(folder);
    if (fd < 0)
        return diag_error(diag, "%s: cannot use it as the dump folder: %s. Name another with -o",
                          path ? path : folder->path, strerror(-fd));
    destination->folder_fd = fd;
    if (output_open(&destination->listing, NULL, diag))
        return true;
    close(fd);
    return false;
}

void destination_close(struct destination *destination)
{
    if (destination->folder_fd < 0)
        return;
    close(destination->folder_fd);
    output_close(&destination->listing, destination->diag);
}

struct dump_file {
    struct destination *destination;
    const struct ut_process *identity;
    const struct ut_snapshot_request *request;
    struct new_file draft;
    int fd;
    int error; /* An errno value. */
};

static bool write_bytes(void *context, const void *bytes, size_t size)
{
    struct dump_file *file = context;
    /* Made only now, since its name holds the time and the id that the snapshot has chosen. */
    if (file->fd < 0) {
        char name[UT_DUMP_NAME_SIZE], *path = file->destination->last_path;
        ut_dump_name(name, file->identity, &file->request->cause, file->request->dump_id);
        snprintf(path, UT_FILE_PATH_SIZE, "%s/%s", file->destination->folder.path, name);
        file->fd = new_file_open(&file->draft, path, 0600);
        file->error = file->fd < 0 ? errno : 0;
    }
    if (file->error == 0)
        file->error = -ut_write_all(file->fd, bytes, size);
    return file->error == 0;
}

/* EINVAL: a file system with no way to sync. EBADF: a folder that we may write but not read. */
static bool reaches_disk(int fd, int fd_within)
{
    return fsync(fd) == 0 || (errno == EBADF ? syncfs(fd_within) == 0 : errno == EINVAL);
}

static void finish_file(struct destination *destination, struct dump_file *file)
{
    if (file->error == 0 && !reaches_disk(file->fd, file->fd))
        file->error = errno;
    const int fd = dup(file->fd);
    if ((!new_file_close(&file->draft, file->error == 0) || !reaches_disk(destination->folder_fd, fd)) &&
        file->error == 0)
        file->error = errno;
    close(fd);
    if (file->error != 0) {
        unlink(destination->last_path);
        return;
    }
    output_name(&destination->listing, destination->last_path);
    output_char(&destination->listing, '\n');
    output_flush(&destination->listing);
}

enum dump_outcome destination_write(struct destination *destination, const struct found_ring *found,
                                    struct ring_file *ring, enum ut_reason reason)
{
    struct diag *diag = destination->diag;
    const bool can_ask_proc = found->owner.pid != 0 && !found->owner.maps_hang;
    struct ut_snapshot_request request = {
        .cause.reason = (uint16_t)reason,
        .live = can_ask_proc ? &ut_procfs_hooks : NULL,
        .live_pid = found->owner.task,
        .add_entries = found->owner.pid != 0 ? threads_add_entries : NULL,
        .add_entries_context = &(struct thread_survey){&found->owner, destination->with_stacks, diag},
    };
    /* For `utrace diagnose`: records cannot tell a rank that is stopped in a collective from one that waits.
     */
    if (found->owner.is_stopped)
        snprintf(request.cause.name, sizeof request.cause.name, "stopped");
    const bool is_stdout = destination->folder_fd < 0;
    struct dump_file file = {.destination = destination,
                             .identity = &found->identity,
                             .request = &request,
                             .fd = is_stdout ? STDOUT_FILENO : -1};
    request.sink = write_bytes;
    request.sink_context = &file;
    if (!ring_file_snapshot(ring, &request) && file.error == 0)
        file.error = ENOMEM;
    if (!is_stdout && file.fd >= 0)
        finish_file(destination, &file);
    if (file.error != 0) {
        diag_error(diag, "%s: cannot write the dump of process %" PRIu32 ": %s",
                   is_stdout ? "stdout" : destination->folder.path, found->pid, strerror(file.error));
        return DUMP_FAILED;
    }
    if (request.end.lost_extents > 0)
        diag_damage(diag,
                    "%s: the ring folder was full, and %" PRIu32
                    " extents were in memory that is gone or out of reach",
                    found->path, request.end.lost_extents);
    if (ring->shrank)
        diag_damage(diag, "%s: the ring file shrank while it was read; the dump has what was left",
                    found->path);
    else if (request.end.damaged_extents > 0)
        diag_damage(diag, "%s: %" PRIu32 " extents of the ring are damaged; the dump has the rest",
                    found->path, request.end.damaged_extents);
    else
        return DUMP_WHOLE;
    return DUMP_PARTIAL;
}

enum dump_outcome destination_dump(struct destination *destination, const struct found_ring *found,
                                   bool may_be_gone)
{
    struct ring_file ring;
    const char *refusal = found_ring_open(found, &ring, false);
    if (refusal == found_ring_gone && may_be_gone)
        return DUMP_GONE;
    if (refusal) {
        diag_damage(destination->diag, "%s: %s", found->path, refusal);
        return DUMP_UNREADABLE;
    }
    const enum dump_outcome outcome = destination_write(destination, found, &ring, UT_REASON_OUTSIDE);
    ring_file_close(&ring);
    return outcome;
}
