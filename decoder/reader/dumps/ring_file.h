/* A ring file, mapped from outside its process. It is hostile input, and may change or shrink at any time. */
#ifndef UTRACE_READER_DUMPS_RING_FILE_H
#define UTRACE_READER_DUMPS_RING_FILE_H

#include <sys/types.h>

#include "decoder/support/diag.h"
#include "runtime/snapshot/snapshot.h"

struct ring_file {
    int fd;
    struct ut_ring_view view;
    bool shrank;
    bool is_mended; /* See ring_mend.h. */
    bool has_lost_clock;
    bool *spilled_units; /* Those mapped from the spill memfd. */
    struct diag *diag;   /* Optional: where a snapshot names the lanes that it finds damaged, */
    const char *name;    /* and what it calls the file. */
};

/* Returns null, or why it failed. `path` may be a /proc/PID/fd link. The owner is never disturbed. */
const char *ring_file_open(struct ring_file *ring, const char *path, bool writable);
void ring_file_close(struct ring_file *ring);

/* By the owner's lock, where we could see that: see ring_life.h. A copy of a ring file of this boot is dead.
 */
enum ut_liveness ring_file_liveness(const struct ring_file *ring);

/* Brings in the volatile extents of a live owner. `pid` is the owner's in our namespace, or 0 to try its own.
 */
void ring_file_attach_spill(struct ring_file *ring, pid_t pid);

/*
 * A mapped file that shrinks raises SIGBUS. A program that handles that signal says so before it opens a
 * ring, and its handler passes the address on: pages that have been cut off then read as zeros and set
 * `shrank`. In any other program a dead process's ring is copied, and only a live one is mapped.
 */
void ring_file_expect_faults(void);
bool ring_file_mend_fault(uintptr_t address);

/* Every access to the mapping must lie between these two. One ring at a time in a thread. */
void ring_file_enter(struct ring_file *ring);
void ring_file_leave(void);

/* ut_snapshot on this ring, entered and left. It fills in the request's scratch, dump id, time and liveness.
 * A whole snapshot of a dead ring also checks the lanes, and saves what it can of damaged ones.
 */
bool ring_file_snapshot(struct ring_file *ring, struct ut_snapshot_request *request);

#endif
