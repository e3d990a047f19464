#include "decoder/reader/live/recovered.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static void read_log(const struct ut_folder *rings, const char *name, uint32_t pid,
                     char path[UT_FILE_PATH_SIZE])
{
    char line[UT_FILE_PATH_SIZE + 16];
    snprintf(line, sizeof line, "%s/%s", rings->path, name);
    const int fd = open(line, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    FILE *log = fd < 0 ? NULL : fdopen(fd, "r");
    if (!log) {
        if (fd >= 0)
            close(fd);
        return;
    }
    for (char *tab; fgets(line, sizeof line, log);) {
        if (strtoul(line, &tab, 10) == pid && *tab == '\t')
            snprintf(path, UT_FILE_PATH_SIZE, "%.*s", (int)strcspn(tab + 1, "\n"), tab + 1);
    }
    fclose(log);
}

/* Names begin with the time. */
static void read_folder(const struct ut_folder *dumps, uint32_t pid, char path[UT_FILE_PATH_SIZE])
{
    struct utsname system = {0};
    uname(&system);
    char host[49], glob[128], newest[UT_DUMP_NAME_SIZE] = "";
    ut_safe_name(host, sizeof host, system.nodename);
    snprintf(glob, sizeof glob, "*Z-%s-%" PRIu32 "-recovered-*" UT_DUMP_SUFFIX, host, pid);
    DIR *folder = opendir(dumps->path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (fnmatch(glob, entry->d_name, 0) == 0 && strcmp(entry->d_name, newest) > 0)
            snprintf(newest, sizeof newest, "%.*s", (int)sizeof newest - 1, entry->d_name);
    }
    closedir(folder);
    if (*newest)
        snprintf(path, UT_FILE_PATH_SIZE, "%.*s/%s", UT_FOLDER_PATH_SIZE - 1, dumps->path, newest);
}

bool recovered_find(const struct ut_folder *rings, uint32_t pid, char path[UT_FILE_PATH_SIZE])
{
    path[0] = '\0';
    read_log(rings, UT_RECOVERY_LOG ".old", pid, path);
    read_log(rings, UT_RECOVERY_LOG, pid, path);
    struct ut_folder dumps[2];
    ut_folder_for_dumps(&dumps[0], &dumps[1]);
    for (size_t i = 0; i < 2 && !*path; i++)
        read_folder(&dumps[i], pid, path);
    return *path;
}
