#include "runtime/system/folders.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/system/format.h"
#include "runtime/system/sys.h"

static const char *setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* Made absolute now, as the host may change its working folder. */
static void set_path(struct ut_folder *folder, const char *path, const char *tail, bool is_default)
{
    size_t length = 0;
    if (path[0] != '/' && getcwd(folder->path, sizeof folder->path))
        length = strlen(folder->path);
    if (!ut_format(folder->path + length, sizeof folder->path - length, "%s%s%s", length > 1 ? "/" : "", path,
                   tail))
        folder->path[0] = '\0';
    folder->is_default = is_default;
    folder->common_parent = NULL;
}

static void set_own_folder(struct ut_folder *folder, const char *parent)
{
    ut_format(folder->path, sizeof folder->path, "%s/utrace-%u", parent, geteuid());
    folder->is_default = true;
    folder->common_parent = parent;
}

void ut_folder_for_present_user(struct ut_folder *folder, const struct ut_folder *original)
{
    if (original->common_parent && original->path[0] != '\0')
        set_own_folder(folder, original->common_parent);
    else
        *folder = *original;
}

void ut_folder_for_rings(struct ut_folder *folder)
{
    const char *chosen = setting("UTRACE_RING_DIR");
    if (chosen)
        set_path(folder, chosen, "", false);
    else
        ut_folder_default_for_rings(folder);
}

void ut_folder_default_for_rings(struct ut_folder *folder)
{
    set_own_folder(folder, "/dev/shm");
}

void ut_folder_for_dumps(struct ut_folder *folder, struct ut_folder *fallback)
{
    const char *chosen = setting("UTRACE_DIR");
    const char *state = setting("XDG_STATE_HOME");
    const char *home = setting("HOME");
    set_own_folder(fallback, "/var/tmp");
    if (chosen) {
        set_path(folder, chosen, "", false);
        fallback->path[0] = '\0';
    } else if (state && state[0] == '/') {
        set_path(folder, state, "/utrace", true);
    } else if (home && home[0] == '/') {
        set_path(folder, home, "/.local/state/utrace", true);
    } else {
        *folder = *fallback;
    }
}

/* Under sudo, HOME may be a user's, who would be locked out of a ~/.local that root made. */
static bool is_root_in_users_folder(const struct stat *folder)
{
    return geteuid() == 0 && folder->st_uid != 0 && !(folder->st_mode & S_ISVTX);
}

static int make_folders(const struct ut_folder *folder, char path[UT_FOLDER_PATH_SIZE])
{
    struct stat status = {0};
    for (size_t length = 0; folder->path[length] != '\0';) {
        length += strspn(folder->path + length, "/");
        length += strcspn(folder->path + length, "/");
        memcpy(path, folder->path, length);
        path[length] = '\0';
        const bool is_forbidden = folder->is_default && is_root_in_users_folder(&status);
        if (stat(path, &status) == 0)
            continue;
        if (errno == ENOENT && is_forbidden)
            return -EPERM;
        if ((mkdir(path, 0700) != 0 && errno != EEXIST) || stat(path, &status) != 0)
            return -errno;
    }
    return 0;
}

static bool is_users_own(const struct stat *folder)
{
    return S_ISDIR(folder->st_mode) && folder->st_uid == geteuid() && !(folder->st_mode & S_IWOTH);
}

int ut_folder_prepare(const struct ut_folder *folder, char scratch[UT_FOLDER_PATH_SIZE])
{
    if (folder->path[0] == '\0')
        return -ENAMETOOLONG;
    const int flags = folder->is_default ? AT_SYMLINK_NOFOLLOW : 0;
    struct stat status;
    if (fstatat(AT_FDCWD, folder->path, &status, flags) != 0) {
        const int error = errno == ENOENT ? make_folders(folder, scratch) : -errno;
        if (error != 0)
            return error;
        if (fstatat(AT_FDCWD, folder->path, &status, flags) != 0)
            return -errno;
    }
    if (folder->is_default)
        return is_users_own(&status) ? 0 : -EPERM;
    return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

/* In memory of its own, since a copy of the path would burden a signal stack. */
static int create_folder(const struct ut_folder *folder)
{
    char *scratch = ut_map(UT_FOLDER_PATH_SIZE);
    if (!scratch)
        return -ENOMEM;
    const int error = make_folders(folder, scratch);
    munmap(scratch, UT_FOLDER_PATH_SIZE);
    return error;
}

int ut_folder_open(const struct ut_folder *folder, bool create)
{
    if (folder->path[0] == '\0')
        return -ENAMETOOLONG;
    const int flags = O_RDONLY | O_DIRECTORY | (folder->is_default ? O_NOFOLLOW : 0);
    int fd = ut_open(AT_FDCWD, folder->path, flags);
    if (fd == -ENOENT && create && (fd = create_folder(folder)) == 0)
        fd = ut_open(AT_FDCWD, folder->path, flags);
    if (!folder->is_default) /* A shared drop folder may be writable and not readable. */
        return fd == -EACCES ? ut_open(AT_FDCWD, folder->path, O_PATH | O_DIRECTORY) : fd;

    struct stat status;
    if (fd == -ELOOP || fd == -ENOTDIR)
        return -EPERM;
    if (fd >= 0 && (fstat(fd, &status) != 0 || !is_users_own(&status))) {
        ut_close(fd);
        return -EPERM;
    }
    return fd;
}

void ut_safe_name(char *safe, size_t size, const char *name)
{
    size_t length = 0;
    for (; length + 1 < size && name[length] != '\0'; length++) {
        const char byte = name[length];
        const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        const bool is_safe = is_letter || (byte >= '0' && byte <= '9') || (byte == '-' && length > 0);
        safe[length] = (char)(is_safe ? byte : '_');
    }
    safe[length] = '\0';
}

/* gmtime_r takes a lock. Years are counted from March, which puts the leap day last. */
static void format_utc(char *text, size_t size, int64_t unix_ns)
{
    enum {
        DAYS_FROM_MARCH_0000_TO_1970 = 719468,
        DAYS_IN_400_YEARS = 146097,
    };
    const uint64_t microseconds = unix_ns > 0 ? (uint64_t)unix_ns / 1000 : 0;
    const uint64_t seconds = microseconds / 1000000;
    const uint64_t quarter_days = 4 * (seconds / 86400 + DAYS_FROM_MARCH_0000_TO_1970) + 3;
    const uint64_t in_century = quarter_days % DAYS_IN_400_YEARS | 3;
    const uint64_t in_year = in_century % 1461 / 4 * 5 + 2;
    const uint64_t month = in_year / 153 + 2;
    const uint64_t year = quarter_days / DAYS_IN_400_YEARS * 100 + in_century / 1461 + month / 12;
    ut_format(text, size, "%04lu%02lu%02luT%02lu%02lu%02lu.%06luZ", year, month % 12 + 1,
              in_year % 153 / 5 + 1, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
              microseconds % 1000000);
}

void ut_dump_name(char name[UT_DUMP_NAME_SIZE], const struct ut_process *process,
                  const struct ut_cause *cause, uint64_t dump_id)
{
    static const char *const reasons[] = {
        [UT_REASON_EXIT] = "exit", [UT_REASON_CRASH] = "crash", [UT_REASON_RECOVERED] = "recovered"};
    const char *reason = cause->reason < sizeof reasons / sizeof *reasons ? reasons[cause->reason] : NULL;
    char time[32], host[49], label[UT_NAME_SIZE];
    format_utc(time, sizeof time, cause->taken_ns);
    ut_safe_name(host, sizeof host, process->host);
    ut_safe_name(label, sizeof label, cause->name[0] ? cause->name : reason ? reason : "dump");
    ut_format(name, UT_DUMP_NAME_SIZE, "%s-%s-%u-%s-%08lx" UT_DUMP_SUFFIX, time, host, process->pid, label,
              dump_id >> 32);
}
