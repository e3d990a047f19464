/*
 * System calls made directly, because libc's wrappers of them are cancellation points, and a host that
 * cancels a thread must not catch it halfway through a dump or holding our mutex. All are async-signal-safe,
 * and return a negative errno on failure.
 */
#ifndef UTRACE_RUNTIME_SYS_H
#define UTRACE_RUNTIME_SYS_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* Adds O_CLOEXEC, and never returns 0, 1 or 2, where a host that has closed those would print into the file.
 */
int ut_open(int folder, const char *path, int flags);
int ut_above_stdio(int fd);
void ut_close(int fd);
ssize_t ut_read_at(int fd, void *bytes, size_t size, uint64_t offset);
int ut_write_all(int fd, const void *bytes, size_t size);
int ut_sync(int fd);

/* The start of a small file, with a NUL added. Returns its length; 0 on failure. */
size_t ut_read_file(const char *path, char *text, size_t size);

/* Takes an open file description lock on one byte, without waiting. */
bool ut_lock_byte(int fd, off_t byte);

/* Too large for a signal stack, so that a large folder takes few calls. */
struct ut_listing {
    int folder;
    uint32_t next;
    uint32_t end;
    _Alignas(8) char entries[64 * 1024];
};

void ut_listing_start(struct ut_listing *listing, int folder);

/* The next name that ends in `suffix`, or null. */
const char *ut_listing_next(struct ut_listing *listing, const char *suffix);

/* Zeroed private memory that costs nothing until touched, or null. */
void *ut_map(size_t size);

/* The same between two stretches that fault, so that no overrun of the host's memory reaches it. */
void *ut_map_guarded(size_t size);
void ut_unmap_guarded(void *memory, size_t size);

/* Addresses for ut_unmap_guarded, with nothing behind them until the caller maps it there; or null. */
void *ut_reserve_guarded(size_t size);

/* The size that no file may pass. */
uint64_t ut_file_size_limit(void);

/* Whether a file may grow to `size`. Passing RLIMIT_FSIZE raises SIGXFSZ, which would kill the host. */
bool ut_file_size_allowed(uint64_t size);

uint32_t ut_gettid(void);
uint64_t ut_random(void);

static inline int64_t ut_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
