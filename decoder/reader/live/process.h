/* What /proc tells of another process's rings. None of it needs ptrace, a signal or help from the process. */
#ifndef UTRACE_READER_LIVE_PROCESS_H
#define UTRACE_READER_LIVE_PROCESS_H

#include <limits.h>
#include <sys/types.h>

#include "decoder/reader/dumps/ring_name.h"
#include "decoder/support/table.h"

struct process {
    pid_t pid;
    pid_t task;       /* A thread that has not exited: /proc shows nothing under a main thread that has. */
    uint32_t own_pid; /* In its own pid namespace. */
    uint64_t pid_namespace; /* 0 if unknown. */
    bool is_stopped;
    bool maps_hang; /* Set by process_find_rings: /proc/PID/maps did not answer. */
};

/* `id` may be that of any of its threads. False if there is no such process, or only its zombie. */
bool process_inspect(struct process *process, pid_t id);

/* A ring that a process has mapped or open, perhaps only to read it. */
struct ring_reference {
    uint64_t ring_id;
    enum ring_name_kind kind;
    char name[PATH_MAX]; /* As seen from the process's mount namespace. */
    int fd;              /* Or -1. */
    uint64_t start;      /* Of one mapping; both 0 if none is known. */
    uint64_t end;
};

/* Makes a table from ring id to struct ring_reference, even if it fails. Returns 0 or an errno value. */
int process_find_rings(struct process *process, struct table *references);

/* The inode of a task's pid namespace, or 0. A task of 0 is the caller. */
uint64_t process_pid_namespace(pid_t task);

#endif
