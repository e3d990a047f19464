#include "runtime/dump/dead_rings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/dump/dump_file.h"
#include "runtime/process/errors.h"
#include "runtime/process/settings.h"
#include "runtime/ring/leftovers.h"
#include "runtime/ring/ring.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"

enum {
    RECOVERED_AT_START = 8,
    FORKS_BETWEEN_RECOVERIES = 64,
    LOG_SIZE_MAX = 256 * 1024,
};

/* Read into memory of our own: a mapping of a file that shrinks would raise SIGBUS in the host. */
static bool copy_data(int fd, uint8_t *copy, off_t size)
{
    for (off_t at = 0; at < size;) {
        at = lseek(fd, at, SEEK_DATA);
        if (at < 0)
            return errno == ENXIO; /* The rest is a hole. */
        const off_t hole = lseek(fd, at, SEEK_HOLE);
        const off_t end = hole > at && hole < size ? hole : size;
        const ssize_t got = at < end ? ut_read_at(fd, copy + at, (size_t)(end - at), (uint64_t)at) : -1;
        if (got <= 0)
            return false;
        at += got;
    }
    return true;
}

/* For `utrace dump PID`. `line` has room for a path and a pid. */
static void log_recovery(int folder, uint32_t pid, const struct ut_dump_file *file, char *line)
{
    ut_format(line, UT_FILE_PATH_SIZE + 16, "%u\t%s/%s\n", pid, file->folder->path, file->name);
    struct stat status = {0};
    if (fstatat(folder, UT_RECOVERY_LOG, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size > LOG_SIZE_MAX)
        renameat(folder, UT_RECOVERY_LOG, folder, UT_RECOVERY_LOG ".old");
    const int fd = ut_open(folder, UT_RECOVERY_LOG, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        ut_file_size_allowed((uint64_t)status.st_size + strlen(line)))
        ut_write_all(fd, line, strlen(line));
    ut_close(fd);
}

/* Also true if another process has taken the file on, as happens when the ranks of a job start together. */
static bool recover(int folder, const char *name)
{
    struct stat status;
    const int fd = ut_leftover_open(folder, name, &status);
    /* Checked again under the lock, in case another process has just done this. */
    const bool is_ours =
        fd >= 0 && ut_lock_byte(fd, UT_LOCK_REMOVAL) && fstat(fd, &status) == 0 && status.st_nlink > 0;
    uint8_t *copy = is_ours ? ut_map((size_t)status.st_size) : NULL;
    bool recovered = !is_ours;
    if (copy) {
        struct ut_ring_view view;
        struct ut_dump_file file;
        recovered = copy_data(fd, copy, status.st_size) &&
                    !ut_ring_view_init(&view, copy, (size_t)status.st_size, false) &&
                    ut_dump_recover(&view, &file) == TRACE_SUCCESS && unlinkat(folder, name, 0) == 0;
        if (recovered) {
            ut_log(0, "turned %s, the ring file of a dead process, into %s/%s", name, file.folder->path,
                   file.name);
            log_recovery(folder, ut_ring_view_header(&view)->process.pid, &file, (char *)copy);
        }
        munmap(copy, (size_t)status.st_size);
    }
    ut_close(fd);
    return recovered;
}

static void recover_up_to(uint32_t count)
{
    const int saved_errno = errno;
    const int folder = ut_folder_open(&ut_settings_folders()->rings, false);
    if (folder >= 0)
        ut_leftovers_limit(folder, recover, count);
    ut_close(folder);
    errno = saved_errno;
}

void ut_dead_rings_recover(void)
{
    recover_up_to(RECOVERED_AT_START);
}

void ut_dead_rings_after_fork(void)
{
    static uint32_t forks;
    if (ut_ring_current() && __atomic_add_fetch(&forks, 1, __ATOMIC_RELAXED) % FORKS_BETWEEN_RECOVERIES == 0)
        recover_up_to(FORKS_BETWEEN_RECOVERIES);
}
