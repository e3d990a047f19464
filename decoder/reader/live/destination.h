/* Where dumps that are taken from outside go: new files in a folder, or stdout. */
#ifndef UTRACE_READER_LIVE_DESTINATION_H
#define UTRACE_READER_LIVE_DESTINATION_H

#include "decoder/reader/live/found_ring.h"
#include "decoder/support/output.h"
#include "runtime/system/folders.h"

struct destination {
    struct diag *diag;
    struct ut_folder folder;
    int folder_fd;         /* -1 for stdout. */
    struct output listing; /* Gets the path of each new file. */
    char last_path[UT_FILE_PATH_SIZE];
    bool with_stacks; /* Of the threads of live processes. Set it after opening. */
};

/* `path` is a folder, which is made if need be, "-", or null for the dump folder. False after an error. */
bool destination_open(struct destination *destination, const char *path, struct diag *diag);
void destination_close(struct destination *destination);

enum dump_outcome {
    DUMP_WHOLE,   /* It has all that the file has. */
    DUMP_PARTIAL, /* The ring is damaged. */
    DUMP_FAILED,  /* No file is left. */
    DUMP_UNREADABLE,
    DUMP_GONE,
};

/* On return a file has reached the disk. What went wrong has been reported. */
enum dump_outcome destination_write(struct destination *destination, const struct found_ring *found,
                                    struct ring_file *ring, enum ut_reason reason);

/* Opens the ring and writes it. One that has been removed is damage, unless it `may_be_gone`. */
enum dump_outcome destination_dump(struct destination *destination, const struct found_ring *found,
                                   bool may_be_gone);

#endif
