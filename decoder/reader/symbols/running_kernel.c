#include "decoder/reader/symbols/running_kernel.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    NOTES_MAX = 4096,
    BOOT_ID_LENGTH = 36,
};

/* Returns how much it read: nothing after a failure. */
static size_t read_start(const char *path, void *bytes, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const ssize_t got = read(fd, bytes, size);
    close(fd);
    return got < 0 ? 0 : (size_t)got;
}

void running_kernel_build_id(char build_id[BUILD_ID_TEXT_SIZE])
{
    uint8_t notes[NOTES_MAX];
    const struct ut_build_id id =
        ut_build_id_in_notes(notes, read_start("/sys/kernel/notes", notes, sizeof notes), 4);
    ut_build_id_format(build_id, id.bytes, id.size);
}

bool running_kernel_has_boot_id(const char *boot_id)
{
    char own[BOOT_ID_LENGTH];
    return read_start("/proc/sys/kernel/random/boot_id", own, sizeof own) == sizeof own &&
           strncmp(boot_id, own, sizeof own) == 0;
}
