#include "decoder/support/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * A caller may have made the file, and mean to read it through the descriptor that it holds. The kernel
 * refuses a write lease on such a file. Should somebody break ours meanwhile, SIGURG is ignored, unlike
 * SIGIO.
 */
static bool is_writable_and_unused(const char *path)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    const bool is_held =
        fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) != 0 && errno == EAGAIN;
    close(fd);
    return !is_held;
}

/* Whether another file can take its place, and differ only in content. /dev/stdout stands for an open file.
 */
static bool is_replaceable(const char *path, const char *real_path, const struct statx *old)
{
    const bool is_descriptor =
        (strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0) && strcmp(path, real_path) != 0;
    return S_ISREG(old->stx_mode) && !is_descriptor && old->stx_nlink == 1 && old->stx_uid == geteuid() &&
           !(old->stx_attributes & STATX_ATTR_MOUNT_ROOT) && is_writable_and_unused(path);
}

static int open_draft(struct new_file *file, mode_t mode)
{
    uint64_t id = 0; /* Machines that share a folder may share pids too. */
    (void)!getrandom(&id, sizeof id, 0);
    const char *folder = dirname(strdupa(file->path));
    if (asprintf(&file->draft_path, "%s/" DRAFT_PREFIX "%016" PRIx64, folder, id) < 0) {
        file->draft_path = NULL;
        return -1;
    }
    /* NFS and Lustre have no unnamed files, and naming one takes /proc. */
    const int fd =
        access("/proc/self/fd", F_OK) == 0 ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode) : -1;
    file->is_unnamed = fd >= 0;
    return fd >= 0 ? fd : open(file->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

int new_file_open(struct new_file *file, const char *path, mode_t mode)
{
    struct statx old;
    const bool is_new = statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &old) != 0 && errno == ENOENT;
    *file = (struct new_file){.fd = -1, .path = is_new ? strdup(path) : realpath(path, NULL)};
    if (file->path && (is_new || (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &old) == 0 &&
                                  is_replaceable(path, file->path, &old))))
        file->fd = open_draft(file, mode);
    if (file->fd < 0) {
        free(file->path);
        free(file->draft_path);
        *file = (struct new_file){.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode)};
    } else if (!is_new) {
        fchmod(file->fd, old.stx_mode & ACCESSPERMS);
    }
    return file->fd;
}

bool new_file_close(struct new_file *file, bool is_whole)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    int error = 0;
    if (is_whole && file->is_unnamed &&
        linkat(AT_FDCWD, link, AT_FDCWD, file->draft_path, AT_SYMLINK_FOLLOW) != 0)
        error = errno;
    if (close(file->fd) != 0)
        error = errno;
    if (file->path && is_whole && error == 0 && rename(file->draft_path, file->path) != 0)
        error = errno;
    if (file->path && (!is_whole || error != 0))
        unlink(file->draft_path);
    free(file->path);
    free(file->draft_path);
    errno = error;
    return error == 0;
}
