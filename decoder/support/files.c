#include "decoder/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct file_start file_start_of(const char *path)
{
    struct file_start start = {0};
    struct stat status;
    const int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                       : -1;
    if (fd < 0)
        return start;
    const ssize_t size = read_fully(fd, start.bytes, sizeof start.bytes);
    close(fd);
    start.size = (size_t)MAX(size, 0);
    return start;
}

bool input_status(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

ssize_t read_fully(int fd, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t got; done < size && (got = read(fd, bytes + done, size - done)) != 0;) {
        if (got < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(got, 0);
    }
    return (ssize_t)done;
}
