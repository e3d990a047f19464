/* What the readers need of a file before they know its kind. */
#ifndef UTRACE_SUPPORT_FILES_H
#define UTRACE_SUPPORT_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

enum {
    FILE_START_SIZE = 64 /* Enough for the magic of every format. */
};

struct file_start {
    uint8_t bytes[FILE_START_SIZE];
    size_t size;
};

/* Empty unless it is a readable regular file: opening a FIFO, even briefly, would disturb its writer. */
struct file_start file_start_of(const char *path);

/* As stat, but "-" is stdin. */
bool input_status(const char *path, struct stat *status);

/* Fills the buffer unless the file ends first. -1 with errno set on failure. */
ssize_t read_fully(int fd, uint8_t *bytes, size_t size);

#endif
