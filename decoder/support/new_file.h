/* A file that appears under its name only when it is whole, and until then leaves an older one as it is. */
#ifndef UTRACE_SUPPORT_NEW_FILE_H
#define UTRACE_SUPPORT_NEW_FILE_H

#include <stdbool.h>
#include <sys/types.h>

#define DRAFT_PREFIX ".utrace-draft-"

struct new_file {
    int fd;
    char *path;       /* Null if it is written in place, as a pipe or a device must be. */
    char *draft_path; /* Its name just before `path`, */
    bool is_unnamed;  /* and whether it has none even now, so that a killed command leaves nothing. */
};

/* The descriptor to write to, or -1 with errno set. */
int new_file_open(struct new_file *file, const char *path, mode_t mode);

/* Names the file or discards it. False with errno set. */
bool new_file_close(struct new_file *file, bool is_whole);

#endif
