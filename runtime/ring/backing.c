#include "runtime/ring/backing.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/process/errors.h"
#include "runtime/process/settings.h"
#include "runtime/ring/leftovers.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"

enum {
    PAGES_MIN = 16, /* Of any ring. */
    MODEST_SIZE = 4 * 1024 * 1024,
    CROWDED_BUDGETS = 16, /* A file system with room for this many is not crowded, however full. */
    POPULATE_WRITE = 23,  /* MADV_POPULATE_WRITE, which older headers lack. */
};

uint64_t ut_backing_budget(uint64_t budget)
{
    const uint64_t limit = ut_file_size_limit();
    if (limit >= budget || limit < PAGES_MIN * getauxval(AT_PAGESZ))
        return budget;
    ut_log(0, "the ring gets %lu bytes and not %lu: that is the limit on the size of files", limit, budget);
    return limit;
}

static bool claim_pages(void *start, size_t size)
{
    if (madvise(start, size, POPULATE_WRITE) == 0)
        return true;
    /* Before Linux 5.14: a store made by the kernel fails with EFAULT where ours would raise SIGBUS. */
    for (uint8_t *page = start; page < (uint8_t *)start + size; page += UT_PAGE_SIZE_MIN) {
        if (syscall(SYS_clock_gettime, CLOCK_MONOTONIC, page) != 0)
            return false;
        memset(page, 0, sizeof(struct timespec));
    }
    return true;
}

bool ut_backing_populate(void *start, size_t size)
{
    if (!claim_pages(start, size))
        return false;
    madvise(start, size, MADV_DODUMP);
    return true;
}

static struct ut_kept_file keep(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return (struct ut_kept_file){fd, status.st_dev, status.st_ino};
}

static bool is_still_ours(const struct ut_kept_file *file)
{
    struct stat status;
    return file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

bool ut_backing_is_crowded(const struct ut_ring *ring)
{
    const uint64_t units = __atomic_load_n(&ring->header->top_unit, __ATOMIC_RELAXED);
    struct statfs space;
    return units * ring->view.geometry.unit_size > MODEST_SIZE && is_still_ours(&ring->file) &&
           fstatfs(ring->file.fd, &space) == 0 && space.f_bavail < space.f_blocks / 2 &&
           space.f_bavail * (uint64_t)space.f_bsize < (uint64_t)CROWDED_BUDGETS * ring->view.size;
}

void ut_backing_close(struct ut_ring *ring)
{
    if (is_still_ours(&ring->file))
        ut_close(ring->file.fd);
    if (ring->spill && is_still_ours(ring->spill))
        ut_close(ring->spill->fd);
}

bool ut_backing_lend_descriptor(struct ut_ring *ring, bool at_any_cost)
{
    struct ut_kept_file file = ring->file;
    if (!is_still_ours(&file) || (ring->file_name[0] == '\0' && !at_any_cost))
        return false;
    const int probe = ut_open(AT_FDCWD, "/", O_PATH);
    ut_close(probe);
    if (probe != -EMFILE ||
        !__atomic_compare_exchange_n(&ring->file.fd, &file.fd, -1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return false;
    ut_close(file.fd);
    return true;
}

void ut_backing_regain_descriptor(struct ut_ring *ring, char scratch[UT_FILE_PATH_SIZE])
{
    ut_format(scratch, UT_FILE_PATH_SIZE, "%s/%s", ring->folder->path, ring->file_name);
    const int fd = ut_open(AT_FDCWD, scratch, O_RDWR | O_NOFOLLOW);
    __atomic_store_n(&ring->file.fd, fd < 0 ? -1 : fd, __ATOMIC_RELAXED);
}

/* Maps `fd`, or anonymous memory for -1. Returns 0 or a negative errno. */
static int map_ring(struct ut_ring *ring, int fd)
{
    const size_t size = ring->view.size;
    if (fd >= 0 && ftruncate(fd, (off_t)size) != 0)
        return -errno;
    void *base = ut_reserve_guarded(size);
    if (!base)
        return -errno;
    if (mmap(base, size, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS | MAP_NORESERVE : 0), fd, 0) == MAP_FAILED) {
        const int failure = -errno;
        ut_unmap_guarded(base, size);
        return failure;
    }
    madvise(base, size, MADV_DONTDUMP);
    /* Or a file system on disk would read ahead, and a tmpfs with huge pages hand out 2 MiB at a time. */
    madvise(base, size, MADV_RANDOM);
    madvise(base, size, MADV_NOHUGEPAGE);
    if (!ut_backing_populate(base, (size_t)ring->view.geometry.first_unit * ring->view.geometry.unit_size)) {
        ut_unmap_guarded(base, size);
        return fd < 0 ? -ENOMEM : -ENOSPC;
    }
    ring->header = base;
    return 0;
}

/*
 * The lock lasts as long as its open file, which only this one page refers to. So it outlives a host that
 * closes all descriptors, ends at exec, and is not inherited through fork.
 */
static int hold_owner_lock(struct ut_ring *ring, int folder, const char *name)
{
    const int fd = ut_open(folder, name, O_RDWR);
    if (fd < 0)
        return fd;
    void *page = ut_lock_byte(fd, UT_LOCK_OWNER) ? mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) : MAP_FAILED;
    const int result = page == MAP_FAILED ? -errno : 0;
    ut_close(fd);
    if (page != MAP_FAILED) {
        madvise(page, 1, MADV_DONTFORK);
        ring->lock_page = page;
    }
    return result;
}

static int create_in_folder(struct ut_ring *ring, int folder, uint64_t ring_id)
{
    struct utsname system = {0};
    uname(&system);
    char host[49];
    ut_safe_name(host, sizeof host, system.nodename);
    ut_format(ring->file_name, sizeof ring->file_name, "%s-%d-%016lx" UT_RING_SUFFIX, host, getpid(),
              ring_id);
    const int fd = ut_open(folder, ring->file_name, O_RDWR | O_CREAT | O_EXCL);
    int result = fd < 0 ? fd : hold_owner_lock(ring, folder, ring->file_name);
    if (result == 0)
        result = map_ring(ring, fd);
    if (result == 0)
        return fd;
    if (fd >= 0)
        unlinkat(folder, ring->file_name, 0);
    if (ring->lock_page)
        munmap(ring->lock_page, 1);
    ut_close(fd);
    ring->lock_page = NULL;
    ring->file_name[0] = '\0';
    return result;
}

static int create_file(struct ut_ring *ring, uint64_t ring_id)
{
    if (!ut_file_size_allowed(ring->view.size))
        return -EFBIG;
    const int folder = ut_folder_open(ring->folder, true);
    if (folder < 0)
        return folder;
    const int fd = ut_leftovers_make_room(folder) ? create_in_folder(ring, folder, ring_id) : -EDQUOT;
    ut_close(folder);
    return fd;
}

static int create_memfd(const char *prefix, uint64_t ring_id, size_t size)
{
    if (!ut_file_size_allowed(size))
        return -EFBIG;
    char name[48];
    ut_format(name, sizeof name, "%s%016lx", prefix, ring_id);
    const int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (fchmod(fd, 0600) == 0 && ftruncate(fd, (off_t)size) == 0)
        return ut_above_stdio(fd);
    const int failure = -errno;
    ut_close(fd);
    return failure;
}

bool ut_backing_create(struct ut_ring *ring, uint64_t ring_id, enum ut_backing *backing)
{
    *backing = UT_BACKING_FILE;
    ring->folder = &ut_settings_folders()->rings;
    int fd = create_file(ring, ring_id);
    if (fd < 0) {
        ut_log(fd, "records will not survive a kill: cannot make a ring file in %s", ring->folder->path);
        *backing = UT_BACKING_MEMFD;
        fd = create_memfd(UT_RING_MEMFD_PREFIX, ring_id, ring->view.size);
        const int result = fd < 0 ? fd : map_ring(ring, fd);
        if (result < 0) {
            ut_log(result, "records cannot be dumped from outside: cannot make a memfd");
            ut_close(fd);
            *backing = UT_BACKING_ANONYMOUS;
            ring->file.fd = -1;
            const int last_result = map_ring(ring, -1);
            if (last_result < 0)
                ut_fail(TRACE_FAILURE, last_result, "cannot map a ring of %lu bytes (UTRACE_BUDGET)",
                        ring->view.size);
            return last_result == 0;
        }
        char path[32];
        ut_format(path, sizeof path, "/proc/self/fd/%d", fd);
        if (hold_owner_lock(ring, AT_FDCWD, path) < 0)
            ut_lock_byte(fd, UT_LOCK_OWNER);
    }
    /* Kept open so that /proc leads to the ring even when it has no name. */
    ring->file = keep(fd);
    return true;
}

static const struct ut_kept_file *spill_file(struct ut_ring *ring)
{
    /* Pairs with the exchange below, and protects the structure's members. */
    struct ut_kept_file *winner = __atomic_load_n(&ring->spill, __ATOMIC_ACQUIRE);
    struct ut_kept_file *own = winner ? NULL : ut_map(sizeof *own);
    if (!own)
        return winner;
    *own = keep(create_memfd(UT_SPILL_MEMFD_PREFIX, ring->header->process.ring_id, ring->view.size));
    if (__atomic_compare_exchange_n(&ring->spill, &winner, own, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        ring->header->spill_fd = own->fd < 0 ? -1 : own->fd;
        ut_log(0, "%s is full; new lanes will not survive a kill", ring->folder->path);
        return own;
    }
    ut_close(own->fd);
    munmap(own, sizeof *own);
    return winner;
}

bool ut_backing_spill(struct ut_ring *ring, void *start, size_t size)
{
    /* Gives back the pages that did fit, which the host may need. */
    madvise(start, size, MADV_REMOVE);
    const struct ut_kept_file *spill = spill_file(ring);
    const int protection = PROT_READ | PROT_WRITE;
    const off_t offset = (uint8_t *)start - ring->view.base;
    return (spill && is_still_ours(spill) &&
            mmap(start, size, protection, MAP_SHARED | MAP_FIXED, spill->fd, offset) != MAP_FAILED) ||
           mmap(start, size, protection, MAP_SHARED | MAP_FIXED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}
