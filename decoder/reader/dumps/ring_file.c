#include "decoder/reader/dumps/ring_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "decoder/reader/dumps/ring_mend.h"
#include "decoder/reader/dumps/ring_rescue.h"
#include "runtime/snapshot/ring_life.h"
#include "schema/checksum.h"

static _Thread_local struct ring_file *entered;
static uintptr_t guarded_page_size; /* 0 unless the program handles SIGBUS. */

void ring_file_expect_faults(void)
{
    guarded_page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
}

bool ring_file_mend_fault(uintptr_t address)
{
    if (!entered || address - (uintptr_t)entered->view.base >= entered->view.size ||
        mmap((void *)(address & -guarded_page_size), guarded_page_size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        return false;
    return entered->shrank = true;
}

void ring_file_enter(struct ring_file *ring)
{
    entered = ring;
}

void ring_file_leave(void)
{
    entered = NULL;
}

/* Holes cost nothing. */
static void *copy_ring(struct ring_file *ring, size_t size)
{
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (off_t at = 0;
         base != MAP_FAILED && (at = lseek(ring->fd, at, SEEK_DATA)) >= 0 && (size_t)at < size;) {
        const size_t end = MIN((size_t)lseek(ring->fd, at, SEEK_HOLE), size);
        const ssize_t got = pread(ring->fd, base + at, end - (size_t)at, at);
        if ((ring->shrank = got <= 0))
            break;
        at += got;
    }
    return base;
}

/* A version that no release could have reached is damage too. */
static bool is_of_newer_release(const struct ut_ring_view *view)
{
    return view->geometry.version > UT_RING_VERSION && view->geometry.version <= UINT8_MAX;
}

static const char *map_ring(struct ring_file *ring, const char *path, bool writable)
{
    struct stat status;
    if (fstat(ring->fd, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return "not a ring file";
    const size_t size = (size_t)status.st_size;
    void *base = !guarded_page_size && !writable && ring_file_liveness(ring) == UT_LIVENESS_DEAD
                     ? copy_ring(ring, size)
                     : mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, ring->fd, 0);
    if (base == MAP_FAILED)
        return strerror(errno);
    ring->view = (struct ut_ring_view){.base = base, .size = size};
    ring_file_enter(ring);
    const char *refusal = ut_ring_view_init(&ring->view, base, size, false);
    ring_file_leave();
    /* What is written to a mended ring does not reach its owner. */
    if (!refusal || is_of_newer_release(&ring->view) ||
        (writable && ring_file_liveness(ring) == UT_LIVENESS_ALIVE) ||
        !ring_mend(&ring->view, ring->fd, path, &ring->has_lost_clock))
        return refusal;
    munmap(base, size);
    ring->is_mended = true;
    return NULL;
}

const char *ring_file_open(struct ring_file *ring, const char *path, bool writable)
{
    *ring = (struct ring_file){
        .fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    const char *refusal = ring->fd < 0 ? strerror(errno) : map_ring(ring, path, writable);
    if (refusal)
        ring_file_close(ring);
    return refusal;
}

void ring_file_close(struct ring_file *ring)
{
    if (ring->view.base)
        munmap((void *)ring->view.base, ring->view.size);
    if (ring->fd >= 0)
        close(ring->fd);
    free(ring->spilled_units);
    *ring = (struct ring_file){.fd = -1};
}

enum ut_liveness ring_file_liveness(const struct ring_file *ring)
{
    /* POSIX's query also sees open file description locks, and is portable. */
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = UT_LOCK_OWNER, .l_len = 1};
    if (ring->fd < 0 || fcntl(ring->fd, F_GETLK, &lock) != 0)
        return UT_LIVENESS_UNKNOWN;
    if (lock.l_type != F_UNLCK)
        return UT_LIVENESS_ALIVE;
    struct ut_ring_header header;
    if (pread(ring->fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, UT_RING_MAGIC, UT_MAGIC_SIZE) != 0)
        return UT_LIVENESS_DEAD;
    char boot_id[sizeof header.process.boot_id] = "";
    const int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, boot_id, sizeof boot_id - 1) < 0)
        boot_id[0] = '\0';
    if (fd >= 0)
        close(fd);
    return ut_ring_unlocked_liveness(&header, boot_id, (int64_t)time(NULL) * 1000000000);
}

static int open_spill(const struct ut_ring_header *header, pid_t pid)
{
    char path[64], expected[64], target[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/%" PRId32, pid ? (long)pid : (long)header->process.pid,
             header->spill_fd);
    const int length = snprintf(expected, sizeof expected, "/memfd:" UT_SPILL_MEMFD_PREFIX "%016" PRIx64,
                                header->process.ring_id);
    if (readlink(path, target, sizeof target) < length || memcmp(target, expected, (size_t)length) != 0)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void ring_file_attach_spill(struct ring_file *ring, pid_t pid)
{
    ring_file_enter(ring);
    const int fd = open_spill(ut_ring_view_header(&ring->view), pid);
    if (fd >= 0 && !ring->spilled_units)
        ring->spilled_units = calloc(ring->view.geometry.unit_count, sizeof(bool));
    if (fd >= 0 && ring->spilled_units) {
        const struct ut_ring_view with_volatile = {ring->view.base, ring->view.size, true,
                                                   ring->view.geometry, NULL};
        for (struct ut_extent extent = {0}; ut_ring_view_next_extent(&with_volatile, &extent);) {
            /* Whatever shares its first or last page is volatile too. */
            const size_t before = (uintptr_t)extent.bytes % (size_t)sysconf(_SC_PAGESIZE);
            if (extent.reach != UT_EXTENT_READABLE || !(extent.word & UT_EXTENT_VOLATILE) ||
                mmap((void *)(extent.bytes - before), before + extent.size, PROT_READ, MAP_SHARED | MAP_FIXED,
                     fd, extent.bytes - before - ring->view.base) == MAP_FAILED)
                continue;
            memset(ring->spilled_units + extent.unit, true, ut_extent_units(extent.word));
        }
        ring->view.spilled_units = ring->spilled_units;
    }
    if (fd >= 0)
        close(fd);
    ring_file_leave();
}

/* Without one, the lanes are read where they are. */
static struct ut_stage map_stage(const struct ut_ring_view *view)
{
    const size_t size = ut_stage_size(view);
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return (struct ut_stage){.memory = memory == MAP_FAILED ? NULL : memory, .size = size};
}

bool ring_file_snapshot(struct ring_file *ring, struct ut_snapshot_request *request)
{
    static _Thread_local uint64_t snapshots_taken;
    request->scratch = malloc(ut_snapshot_scratch_size());
    if (!request->scratch)
        return false;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    request->cause.taken_ns = now.tv_sec * 1000000000 + now.tv_nsec;
    request->cause.liveness = (uint16_t)ring_file_liveness(ring);
    struct rescued_ring rescued = {&ring->view, ring->diag, ring->name};
    const bool is_copy = ring->fd < 0 && request->cause.reason == UT_REASON_RING_FILE;
    if ((ring->fd < 0 ? is_copy : request->cause.liveness != UT_LIVENESS_ALIVE) && !request->select) {
        request->write_lanes = ring_rescue_lanes;
        request->write_lanes_context = &rescued;
    }
    if (ring->is_mended && ring->diag)
        diag_damage(
            ring->diag, "%s: the ring file's header is damaged; its lanes were found by their own headers%s",
            ring->name, ring->has_lost_clock ? ". Its clock is lost, so times give only the order" : "");
    if (request->cause.liveness == UT_LIVENESS_ALIVE && !request->select)
        request->stage = map_stage(&ring->view);
    ring_file_enter(ring);
    const uint64_t unique[] = {ut_ring_view_header(&ring->view)->process.ring_id,
                               (uint64_t)request->cause.taken_ns, (uint64_t)getpid(), snapshots_taken++};
    request->dump_id = ut_hash(unique, sizeof unique);
    const bool written = ut_snapshot(&ring->view, request);
    ring_file_leave();
    if (request->stage.memory)
        munmap(request->stage.memory, request->stage.size);
    request->stage = (struct ut_stage){0};
    free(request->scratch);
    request->scratch = NULL;
    return written;
}
