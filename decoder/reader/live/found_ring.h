/* A ring as a search found it, and the way to open it again. */
#ifndef UTRACE_READER_LIVE_FOUND_RING_H
#define UTRACE_READER_LIVE_FOUND_RING_H

#include <sys/stat.h>

#include "decoder/reader/dumps/ring_file.h"
#include "decoder/reader/live/process.h"

struct file_id {
    uint64_t device;
    uint64_t inode;
};

static inline struct file_id file_id_of(const struct stat *status)
{
    return (struct file_id){status->st_dev, status->st_ino};
}

struct found_ring {
    char *path; /* Opens it from here, perhaps by way of /proc. */
    struct file_id file;
    enum ring_name_kind kind;
    uint64_t size;      /* Of the memory that it takes. */
    bool is_unfinished; /* It has no magic yet, and so no records. */
    char refusal[160];  /* Why it cannot be read, or empty. */

    struct ut_process identity;
    struct ut_status status;
    int64_t rank;   /* Or -1. */
    char job[1024]; /* Both are empty if unknown. */
    char attempt[32];
    enum ut_liveness liveness;

    uint32_t pid;         /* In our pid namespace, unless `is_foreign`. */
    bool is_foreign;      /* The pid is from another namespace, boot or machine. */
    struct process owner; /* Its pid is 0 unless /proc showed the owner with this ring. */

    bool is_chosen;
};

/* Fills in what the file at `path` says. False if it is gone, or closed to us, with errno set. */
bool found_ring_read(struct found_ring *found, const char *path);

/* Records the process as the owner, if the ring names it. */
void found_ring_offer_owner(struct found_ring *found, const struct process *process);

/*
 * Opens the same file again, with its volatile extents if they can be had. Returns null, or why it failed,
 * which is `found_ring_gone` if the file has been removed.
 */
const char *found_ring_open(const struct found_ring *found, struct ring_file *ring, bool writable);
extern const char found_ring_gone[];

#endif
