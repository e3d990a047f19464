#include "runtime/dump/folder_cap.h"

#include <sys/stat.h>

#define BYTES_MAX (INT64_C(4) << 30)
#define RECOUNT_INTERVAL_NS (INT64_C(60) * 1000 * 1000 * 1000)

enum {
    DUMPS_MAX = 100000,
    /* The sizes of the first dumps are all asked for, and of the rest one in so many. */
    FIRST_SAMPLES = 16,
    SAMPLE_STRIDE = 256,
};

/*
 * What the last look found, and this process's doings since. Both numbers are lower bounds. Threads that race
 * here can only make them too low, or out of date. A forked child goes on with its parent's.
 */
static struct {
    int64_t looked_ns;
    int64_t dumps;
    int64_t bytes;
    int64_t changed_ns; /* The folder's time of change, as of those numbers. */
} known;

static int64_t load(const int64_t *number)
{
    return __atomic_load_n(number, __ATOMIC_RELAXED);
}

static void store(int64_t *number, int64_t value)
{
    __atomic_store_n(number, value, __ATOMIC_RELAXED);
}

static int64_t time_of_change(const struct ut_folder *folder)
{
    struct stat status;
    return stat(folder->path, &status) == 0 ? status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec
                                            : -1;
}

struct count {
    int64_t dumps;
    int64_t measured;
    int64_t bytes; /* Of those that were measured. */
};

static struct count count_dumps(int folder, int64_t stride, struct ut_listing *listing)
{
    struct count count = {0};
    ut_listing_start(listing, folder);
    for (const char *name; count.dumps < DUMPS_MAX && count.bytes < BYTES_MAX &&
                           (name = ut_listing_next(listing, UT_DUMP_SUFFIX));
         count.dumps++) {
        struct stat status;
        if ((count.dumps < FIRST_SAMPLES || count.dumps % stride == 0) &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            count.measured++;
            count.bytes += status.st_size < BYTES_MAX ? status.st_size : BYTES_MAX;
        }
    }
    return count;
}

static void look(const struct ut_folder *folder, struct ut_listing *listing)
{
    store(&known.dumps, 0);
    store(&known.bytes, 0);
    store(&known.changed_ns, time_of_change(folder));
    const int fd = ut_folder_open(folder, false);
    if (fd < 0)
        return;
    struct count count = count_dumps(fd, SAMPLE_STRIDE, listing);
    /* The sample only says whether it is worth asking for every size. */
    if (count.measured > 0 && count.measured < count.dumps && count.dumps < DUMPS_MAX &&
        count.bytes / count.measured * count.dumps >= BYTES_MAX / 4 * 3)
        count = count_dumps(fd, 1, listing);
    ut_close(fd);
    store(&known.dumps, count.dumps);
    store(&known.bytes, count.bytes);
}

static bool seems_full(void)
{
    return load(&known.dumps) >= DUMPS_MAX || load(&known.bytes) >= BYTES_MAX;
}

bool ut_folder_cap_is_reached(const struct ut_folder *folder, struct ut_listing *scratch)
{
    const int64_t now_ns = ut_clock_ns(CLOCK_MONOTONIC);
    int64_t looked_ns = load(&known.looked_ns);
    if ((looked_ns == 0 || now_ns - looked_ns >= RECOUNT_INTERVAL_NS) &&
        __atomic_compare_exchange_n(&known.looked_ns, &looked_ns, now_ns, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        look(folder, scratch);
        return seems_full();
    }
    if (!seems_full())
        return false;
    if (time_of_change(folder) == load(&known.changed_ns))
        return true;
    /* Somebody may have made room. */
    store(&known.dumps, 0);
    store(&known.bytes, 0);
    return false;
}

void ut_folder_cap_note(const struct ut_folder *folder, int64_t dumps, int64_t bytes)
{
    __atomic_add_fetch(&known.dumps, dumps, __ATOMIC_RELAXED);
    __atomic_add_fetch(&known.bytes, bytes, __ATOMIC_RELAXED);
    if (seems_full())
        store(&known.changed_ns, time_of_change(folder));
}
