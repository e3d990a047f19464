#include "runtime/dump/dead_rings.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "runtime/dump/dump_file.h"
#include "runtime/process/errors.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"

#define DEAD_BYTES_MAX (UINT64_C(256) << 20)

enum {
    DEAD_FILES_MAX = 128,
    FILE_SYSTEM_SHARE = 4,
    REFUSAL_SHARE = 2,
    RECOVERED_AT_ONCE = 8,
    REFUSAL_FACTOR = 4,
    STUB_AGE_SECONDS = 60,
};

struct dead_ring {
    int64_t created_ns;
    uint64_t bytes;
    char name[96];
};

struct census {
    int folder;
    uint64_t files;
    uint64_t bytes;
    uint32_t oldest_count;
    struct dead_ring oldest[RECOVERED_AT_ONCE]; /* Oldest first. */
};

/* The file, if it is this user's, its process is dead, and nobody is removing it; else a negative number. */
static int open_dead(int folder, const char *name, struct stat *status)
{
    const int fd = ut_open(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    _Static_assert(UT_LOCK_REMOVAL == UT_LOCK_OWNER + 1, "one range covers both");
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = UT_LOCK_OWNER, .l_len = 2};
    if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
        fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
        return fd;
    ut_close(fd);
    return -1;
}

static void rank_by_age(struct census *census, const struct dead_ring *ring)
{
    uint32_t place = census->oldest_count;
    if (place < RECOVERED_AT_ONCE)
        census->oldest_count++;
    for (; place > 0 && census->oldest[place - 1].created_ns > ring->created_ns; place--) {
        if (place < RECOVERED_AT_ONCE)
            census->oldest[place] = census->oldest[place - 1];
    }
    if (place < RECOVERED_AT_ONCE)
        census->oldest[place] = *ring;
}

/* HOST-PID-RINGID.ring: nothing else in the folder is ours to touch. */
static bool is_named_as_ring(const char *name)
{
    const size_t tail = 16 + strlen(UT_RING_SUFFIX), length = strlen(name);
    return length > tail && name[length - tail - 1] == '-' &&
           strspn(name + length - tail, "0123456789abcdef") == 16;
}

static void count_ring(void *context, const char *name)
{
    struct census *census = context;
    struct dead_ring ring = {0};
    struct stat status;
    const int fd = is_named_as_ring(name) && ut_format(ring.name, sizeof ring.name, "%s", name)
                       ? open_dead(census->folder, name, &status)
                       : -1;
    if (fd < 0)
        return;
    /* The header as far as the process's description says when it began. */
    uint64_t head[offsetof(struct ut_ring_header, process.created_ns) / sizeof(uint64_t) + 1] = {0};
    const bool is_stub = ut_read_at(fd, head, sizeof head, 0) >= 0 && head[0] == 0;
    if (is_stub && ut_clock_ns(CLOCK_REALTIME) / 1000000000 - status.st_mtime > STUB_AGE_SECONDS) {
        unlinkat(census->folder, name, 0); /* Its process died while making it. */
    } else if (memcmp(head, UT_RING_MAGIC, UT_MAGIC_SIZE) == 0) {
        ring.created_ns = (int64_t)head[sizeof head / sizeof *head - 1];
        ring.bytes = (uint64_t)status.st_blocks * 512;
        census->files++;
        census->bytes += ring.bytes;
        /* One that is damaged, or of a newer release, would stand at the front of the queue for ever. */
        if (!ut_ring_view_init(&(struct ut_ring_view){0}, head, (size_t)status.st_size, false))
            rank_by_age(census, &ring);
    }
    ut_close(fd);
}

/* Read into memory of our own: a mapping of a file that shrinks would raise SIGBUS in the host. */
static bool copy_data(int fd, uint8_t *copy, off_t size)
{
    for (off_t at = 0; at < size;) {
        at = lseek(fd, at, SEEK_DATA);
        if (at < 0)
            return errno == ENXIO; /* The rest is a hole. */
        const off_t hole = lseek(fd, at, SEEK_HOLE);
        const off_t end = hole > at && hole < size ? hole : size;
        const ssize_t got = at < end ? ut_read_at(fd, copy + at, (size_t)(end - at), (uint64_t)at) : -1;
        if (got <= 0)
            return false;
        at += got;
    }
    return true;
}

/* Also true if another process has taken the file on, as happens when the ranks of a job start together. */
static bool recover(int folder, const char *name)
{
    struct stat status;
    const int fd = open_dead(folder, name, &status);
    /* Checked again under the lock, in case another process has just done this. */
    const bool is_ours =
        fd >= 0 && ut_lock_byte(fd, UT_LOCK_REMOVAL) && fstat(fd, &status) == 0 && status.st_nlink > 0;
    uint8_t *copy = is_ours ? ut_map((size_t)status.st_size) : NULL;
    bool recovered = !is_ours;
    if (copy) {
        struct ut_ring_view view;
        struct ut_snapshot_request request = {
            .cause = {.reason = UT_REASON_RECOVERED, .liveness = UT_LIVENESS_DEAD}};
        struct ut_dump_file file;
        recovered = copy_data(fd, copy, status.st_size) &&
                    !ut_ring_view_init(&view, copy, (size_t)status.st_size, false) &&
                    ut_dump_view(&view, &request, true, &file) == TRACE_SUCCESS &&
                    unlinkat(folder, name, 0) == 0;
        if (recovered)
            ut_log(0, "turned %s, the ring file of a dead process, into %s/%s", name, file.folder->path,
                   file.name);
        munmap(copy, (size_t)status.st_size);
    }
    ut_close(fd);
    return recovered;
}

static uint64_t lesser(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

bool ut_dead_rings_limit(int folder)
{
    struct census census = {.folder = folder};
    ut_list_folder(folder, UT_RING_SUFFIX, count_ring, &census);
    uint64_t capacity = UINT64_MAX;
    struct statfs file_system;
    if (census.files > 0 && fstatfs(folder, &file_system) == 0 && file_system.f_blocks > 0)
        capacity = file_system.f_blocks * (uint64_t)file_system.f_bsize;
    const uint64_t bytes_max = lesser(DEAD_BYTES_MAX, capacity / FILE_SYSTEM_SHARE);
    uint32_t tried = 0, recovered = 0;
    for (; tried < census.oldest_count && (census.files >= DEAD_FILES_MAX || census.bytes > bytes_max);
         tried++) {
        if (recover(folder, census.oldest[tried].name)) {
            recovered++;
            census.files--;
            census.bytes -= census.oldest[tried].bytes;
        }
    }
    return recovered > 0 ||
           (census.files < (uint64_t)REFUSAL_FACTOR * DEAD_FILES_MAX &&
            census.bytes < lesser(REFUSAL_FACTOR * DEAD_BYTES_MAX, capacity / REFUSAL_SHARE));
}
