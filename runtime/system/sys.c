#include "runtime/system/sys.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "schema/checksum.h"

#define GUARD_SIZE ((size_t)64 * 1024) /* The largest page. */

static long or_errno(long result)
{
    return result < 0 ? -errno : result;
}

int ut_above_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    const int moved = (int)or_errno(syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    ut_close(fd);
    return moved;
}

int ut_open(int folder, const char *path, int flags)
{
    return ut_above_stdio(
        (int)or_errno(syscall(SYS_openat, folder, path, flags | O_CLOEXEC | O_NOCTTY, 0600)));
}

void ut_close(int fd)
{
    if (fd >= 0)
        syscall(SYS_close, fd);
}

ssize_t ut_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return or_errno(syscall(SYS_pread64, fd, bytes, size, offset));
}

int ut_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const long written = or_errno(syscall(SYS_write, fd, (const char *)bytes + done, size - done));
        if (written <= 0 && written != -EINTR)
            return written == 0 ? -EIO : (int)written;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int ut_sync(int fd)
{
    return (int)or_errno(syscall(SYS_fsync, fd));
}

size_t ut_read_file(const char *path, char *text, size_t size)
{
    const int fd = ut_open(AT_FDCWD, path, O_RDONLY);
    const ssize_t got = fd < 0 ? 0 : ut_read_at(fd, text, size - 1, 0);
    ut_close(fd);
    const size_t length = got > 0 ? (size_t)got : 0;
    text[length] = '\0';
    return length;
}

bool ut_lock_byte(int fd, off_t byte)
{
    const struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock) == 0;
}

const char *ut_listing_next(struct ut_listing *listing, const char *suffix)
{
    const size_t suffix_length = strlen(suffix);
    for (;;) {
        if (listing->next == listing->end) {
            const long size =
                syscall(SYS_getdents64, listing->folder, listing->entries, sizeof listing->entries);
            if (size <= 0)
                return NULL;
            listing->next = 0;
            listing->end = (uint32_t)size;
        }
        const char *entry = listing->entries + listing->next,
                   *name = entry + offsetof(struct dirent64, d_name);
        uint16_t entry_size;
        memcpy(&entry_size, entry + offsetof(struct dirent64, d_reclen), sizeof entry_size);
        listing->next += entry_size;
        const size_t length = strlen(name);
        if (length > suffix_length && strcmp(name + length - suffix_length, suffix) == 0)
            return name;
    }
}

void ut_listing_start(struct ut_listing *listing, int folder)
{
    lseek(folder, 0, SEEK_SET);
    listing->folder = folder;
    listing->next = listing->end = 0;
}

void *ut_map(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* One touch must not cost a huge page. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

void *ut_reserve_guarded(size_t size)
{
    uint8_t *memory =
        mmap(NULL, size + 2 * GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory + GUARD_SIZE;
}

void ut_unmap_guarded(void *memory, size_t size)
{
    munmap((uint8_t *)memory - GUARD_SIZE, size + 2 * GUARD_SIZE);
}

void *ut_map_guarded(size_t size)
{
    void *memory = ut_reserve_guarded(size);
    if (!memory)
        return NULL;
    if (mprotect(memory, size, PROT_READ | PROT_WRITE) != 0) {
        ut_unmap_guarded(memory, size);
        return NULL;
    }
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

uint64_t ut_file_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

bool ut_file_size_allowed(uint64_t size)
{
    return size <= ut_file_size_limit();
}

uint32_t ut_gettid(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

uint64_t ut_random(void)
{
    /* The time and thread keep it unique where getrandom is refused. */
    uint64_t seed[] = {0, (uint64_t)ut_clock_ns(CLOCK_REALTIME), ut_gettid(), (uintptr_t)&ut_random};
    syscall(SYS_getrandom, seed, sizeof *seed, GRND_NONBLOCK);
    return ut_hash(seed, sizeof seed);
}
