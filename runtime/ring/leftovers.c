#include "runtime/ring/leftovers.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "runtime/process/errors.h"
#include "runtime/snapshot/ring_life.h"
#include "runtime/snapshot/ring_view.h"
#include "runtime/snapshot/stub.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"

enum {
    LISTED_MAX = 1024,
    RECENT_NS = 1000 * 1000 * 1000,
};

struct cap {
    uint64_t files;
    uint64_t bytes;
    uint64_t share; /* Of the file system: one part in so many. */
};

static const struct cap evidence_cap = {128, UINT64_C(256) << 20, 4};
static const struct cap workers_cap = {64, UINT64_C(64) << 20, 8};
static const struct cap refusal_cap = {512, UINT64_C(1) << 30, 2};

struct leftover {
    int64_t active_ns;
    uint64_t bytes;
    uint32_t parent_pid;
    uint32_t standing; /* The highest goes first: a worker's siblings, or 1 for a process that succeeded. */
    char name[96];
};

struct pile {
    uint64_t files;
    uint64_t bytes;
    uint32_t listed;
    struct leftover list[LISTED_MAX];
};

struct census {
    int folder;
    int64_t now_ns;
    uint64_t capacity; /* Of the file system. */
    char boot_id[40];
    struct ut_ring_header header;
    struct ut_listing listing;
    struct pile workers;
    struct pile evidence;
};

/* When ut_leftovers_limit last found room, which spares the ring that follows it a second census. */
static int64_t had_room_ns;
static pid_t had_room_pid;

int ut_leftover_open(int folder, const char *name, struct stat *status)
{
    const int fd = ut_open(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    _Static_assert(UT_LOCK_REMOVAL == UT_LOCK_OWNER + 1, "one range covers both");
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = UT_LOCK_OWNER, .l_len = 2};
    if (fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK && fstat(fd, status) == 0 &&
        S_ISREG(status->st_mode) && status->st_uid == geteuid())
        return fd;
    ut_close(fd);
    return -1;
}

/* HOST-PID-RINGID.ring: nothing else in the folder is ours to touch. */
static bool is_named_as_ring(const char *name)
{
    const size_t tail = 16 + strlen(UT_RING_SUFFIX), length = strlen(name);
    return length > tail && length < sizeof((struct leftover *)0)->name && name[length - tail - 1] == '-' &&
           strspn(name + length - tail, "0123456789abcdef") == 16;
}

static void add_ring(struct census *census, const char *name, const struct stat *file)
{
    const struct ut_ring_header *header = &census->header;
    const struct ut_status *status = &header->status;
    /* One that is damaged, or of a newer release, is counted but left to `utrace clean`. */
    const bool is_readable =
        !ut_ring_view_init(&(struct ut_ring_view){0}, header, (size_t)file->st_size, false);
    const bool is_worker = is_readable && status->forked == 1 && !status->exited &&
                           status->fault_signal == 0 && status->failed_reports == 0;
    struct pile *pile = is_worker ? &census->workers : &census->evidence;
    pile->files++;
    pile->bytes += (uint64_t)file->st_blocks * 512;
    if (!is_readable || pile->listed == LISTED_MAX)
        return;
    struct leftover *ring = &pile->list[pile->listed++];
    *ring = (struct leftover){.active_ns = ut_ring_last_active_ns(header),
                              .bytes = (uint64_t)file->st_blocks * 512,
                              .parent_pid = header->process.parent_pid,
                              .standing = status->exited && status->exit_status == 0};
    ut_format(ring->name, sizeof ring->name, "%s", name);
}

static void examine(struct census *census, const char *name)
{
    struct stat status;
    const int fd = is_named_as_ring(name) ? ut_leftover_open(census->folder, name, &status) : -1;
    if (fd < 0)
        return;
    struct ut_ring_header *header = &census->header;
    const ssize_t got = ut_read_at(fd, header, sizeof *header, 0);
    if (got >= 0)
        memset((char *)header + got, 0, sizeof *header - (size_t)got);
    if (got >= 0 && memcmp(header->magic, UT_RING_MAGIC, UT_MAGIC_SIZE) == 0) {
        if (ut_ring_unlocked_liveness(header, census->boot_id, census->now_ns) == UT_LIVENESS_DEAD)
            add_ring(census, name, &status);
    } else if (ut_stub_is_old(&status) && ut_stub_is_empty(fd)) {
        unlinkat(census->folder, name, 0);
    }
    ut_close(fd);
}

static void take_census(struct census *census, int folder)
{
    census->folder = folder;
    census->now_ns = ut_clock_ns(CLOCK_REALTIME);
    census->capacity = UINT64_MAX;
    ut_listing_start(&census->listing, folder);
    const char *name = ut_listing_next(&census->listing, UT_RING_SUFFIX);
    if (!name)
        return;
    ut_read_file("/proc/sys/kernel/random/boot_id", census->boot_id, sizeof census->boot_id);
    struct statfs file_system;
    if (fstatfs(folder, &file_system) == 0 && file_system.f_blocks > 0)
        census->capacity = file_system.f_blocks * (uint64_t)file_system.f_bsize;
    for (; name; name = ut_listing_next(&census->listing, UT_RING_SUFFIX))
        examine(census, name);
}

static bool is_over(const struct census *census, const struct pile *pile, const struct cap *cap)
{
    return pile->files >= cap->files || pile->bytes > MIN(cap->bytes, census->capacity / cap->share);
}

/* Takes it off the list. It is valid until the next call. */
static const struct leftover *next_to_go(struct pile *pile)
{
    struct leftover *first = pile->list, *last = &pile->list[--pile->listed];
    for (struct leftover *ring = pile->list; ring <= last; ring++) {
        if (ring->standing != first->standing ? ring->standing > first->standing
                                              : ring->active_ns < first->active_ns)
            first = ring;
    }
    const struct leftover chosen = *first;
    *first = *last;
    *last = chosen;
    return last;
}

/*
 * A worker that was killed looks like one that succeeded. So the oldest of the largest family goes first, and
 * one program's many workers never push out a daemon, or the few children of another. The newest stays,
 * whatever its size.
 */
static void remove_workers(struct census *census)
{
    struct pile *pile = &census->workers;
    if (!is_over(census, pile, &workers_cap))
        return;
    for (uint32_t i = 0; i < pile->listed; i++) {
        for (uint32_t k = 0; k < pile->listed; k++)
            pile->list[i].standing += pile->list[k].parent_pid == pile->list[i].parent_pid;
    }
    while (pile->listed > 1 && is_over(census, pile, &workers_cap)) {
        const struct leftover *ring = next_to_go(pile);
        if (unlinkat(census->folder, ring->name, 0) == 0)
            ut_log(0, "removed %s, the oldest ring file of many forked workers", ring->name);
        pile->files--;
        pile->bytes -= ring->bytes;
        for (uint32_t i = 0; i < pile->listed; i++)
            pile->list[i].standing -= pile->list[i].parent_pid == ring->parent_pid;
    }
}

/* Returns whether there is room for another ring file. */
static bool tidy(int folder, ut_recovery *recover, uint32_t recoveries_max)
{
    struct census *census = ut_map(sizeof *census);
    if (!census)
        return true;
    take_census(census, folder);
    remove_workers(census);
    struct pile *pile = &census->evidence;
    bool is_shrinking = false;
    for (; recoveries_max > 0 && pile->listed > 0 && is_over(census, pile, &evidence_cap); recoveries_max--) {
        const struct leftover *ring = next_to_go(pile);
        if (recover(folder, ring->name)) {
            is_shrinking = true;
            pile->files--;
            pile->bytes -= ring->bytes;
        }
    }
    const bool has_room = is_shrinking || !is_over(census, pile, &refusal_cap);
    munmap(census, sizeof *census);
    return has_room;
}

void ut_leftovers_limit(int folder, ut_recovery *recover, uint32_t recoveries_max)
{
    __atomic_store_n(&had_room_pid, getpid(), __ATOMIC_RELAXED);
    if (tidy(folder, recover, recoveries_max))
        __atomic_store_n(&had_room_ns, ut_clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
}

bool ut_leftovers_make_room(int folder)
{
    const int64_t then_ns = __atomic_exchange_n(&had_room_ns, 0, __ATOMIC_RELAXED);
    return (then_ns != 0 && __atomic_load_n(&had_room_pid, __ATOMIC_RELAXED) == getpid() &&
            ut_clock_ns(CLOCK_MONOTONIC) - then_ns < RECENT_NS) ||
           tidy(folder, NULL, 0);
}
