#include "decoder/reader/live/found_ring.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/system/sys.h"

const char found_ring_gone[] = "the ring has just been removed";

/* Leaves `value` empty if the ring has no such pair, and cuts it if it is too long. */
static void read_pair(const struct ut_ring_view *view, const char *key, char *value, size_t size)
{
    const size_t key_size = strlen(key) + 1;
    uint32_t newest_id = 0;
    *value = '\0';
    for (struct ut_catalog_walk walk = {0}; ut_ring_view_next_entry(view, &walk);) {
        if (walk.entry.kind != UT_ENTRY_PAIR || walk.entry.id < newest_id || walk.entry.size <= key_size ||
            memcmp(walk.body, key, key_size) != 0)
            continue;
        const size_t length = MIN(walk.entry.size - key_size, size - 1);
        memcpy(value, (const char *)walk.body + key_size, length);
        value[length] = '\0';
        newest_id = walk.entry.id;
    }
}

static int64_t read_rank(const struct ut_ring_view *view)
{
    char value[64];
    read_pair(view, "rank", value, sizeof value);
    return *value && value[strspn(value, "0123456789")] == '\0' ? strtoll(value, NULL, 10) : -1;
}

/* Also true if either boot id is unknown. */
static bool is_from_this_boot(const struct ut_process *identity)
{
    char boot_id[sizeof identity->boot_id];
    ut_read_file("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    return strncmp(boot_id, identity->boot_id, MIN(strlen(boot_id), strlen(identity->boot_id))) == 0;
}

/* For a ring whose identity is damaged: HOST-PID-ID.ring. */
static uint32_t pid_in_name(const char *name)
{
    const char *last_dash = strrchr(name, '-');
    const char *dash = last_dash ? memrchr(name, '-', (size_t)(last_dash - name)) : NULL;
    return dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
}

static void read_contents(struct found_ring *found, struct ring_file *ring)
{
    found->liveness = ring_file_liveness(ring);
    ring_file_enter(ring);
    const bool has_identity = ut_ring_view_process(&ring->view, &found->identity);
    found->status = ut_ring_view_header(&ring->view)->status;
    found->rank = read_rank(&ring->view);
    read_pair(&ring->view, "job", found->job, sizeof found->job);
    read_pair(&ring->view, "attempt", found->attempt, sizeof found->attempt);
    ring_file_leave();
    if (has_identity) {
        found->pid = found->identity.pid;
        found->is_foreign =
            found->identity.pid_namespace != process_pid_namespace(0) || !is_from_this_boot(&found->identity);
    }
}

bool found_ring_read(struct found_ring *found, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    struct stat status = {0};
    uint64_t magic = 0;
    const bool is_read = fstat(fd, &status) == 0 && pread(fd, &magic, sizeof magic, 0) >= 0;
    close(fd);
    *found = (struct found_ring){
        .file = file_id_of(&status),
        .kind = RING_NAME_FILE,
        .size = (uint64_t)status.st_blocks * 512,
        .rank = -1,
        .pid = pid_in_name(basename(path)),
    };
    struct ring_file ring;
    const char *refusal = ring_file_open(&ring, path, false);
    if (refusal) {
        found->is_unfinished = is_read && magic == 0;
        snprintf(found->refusal, sizeof found->refusal, "%s",
                 found->is_unfinished ? "it has no header" : refusal);
        return access(path, F_OK) == 0;
    }
    read_contents(found, &ring);
    ring_file_close(&ring);
    return true;
}

void found_ring_offer_owner(struct found_ring *found, const struct process *process)
{
    const uint64_t pid_namespace = found->identity.pid_namespace;
    if (found->identity.pid != process->own_pid ||
        (pid_namespace != 0 && pid_namespace != process->pid_namespace))
        return;
    found->owner = *process;
    found->pid = (uint32_t)process->pid;
    found->is_foreign = false;
}

const char *found_ring_open(const struct found_ring *found, struct ring_file *ring, bool writable)
{
    if (*found->refusal)
        return found->refusal;
    const char *refusal = ring_file_open(ring, found->path, writable);
    struct stat status;
    /* A descriptor's number may have come to mean another file. */
    if ((refusal ? stat(found->path, &status) : fstat(ring->fd, &status)) != 0 ||
        status.st_dev != found->file.device || status.st_ino != found->file.inode) {
        if (!refusal)
            ring_file_close(ring);
        return found_ring_gone;
    }
    if (!refusal && found->owner.pid != 0)
        ring_file_attach_spill(ring, found->owner.task);
    return refusal;
}
