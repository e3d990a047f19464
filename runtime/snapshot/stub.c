#include "runtime/snapshot/stub.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/system/sys.h"
#include "schema/ring_format.h"

enum {
    GRACE_SECONDS = 60,
};

bool ut_stub_is_old(const struct stat *status)
{
    return status->st_mtime < ut_clock_ns(CLOCK_REALTIME) / 1000000000 - GRACE_SECONDS;
}

static bool shows_records(const struct ut_lane *lane)
{
    return lane->claimed != 0 && lane->info.id != 0 && lane->info.slot_size % 8 == 0 &&
           lane->info.object.payload_size <= UT_PAYLOAD_MAX &&
           lane->info.slot_size >= sizeof(struct ut_slot) + lane->info.object.payload_size;
}

bool ut_stub_is_empty(int fd)
{
    uint64_t magic = 0;
    if (ut_read_at(fd, &magic, sizeof magic, 0) < 0 || magic != 0)
        return false;
    for (off_t at = 0;; at += UT_UNIT_SIZE_MIN) {
        if ((at = lseek(fd, at, SEEK_DATA)) < 0)
            return errno == ENXIO;
        at -= at % UT_UNIT_SIZE_MIN;
        struct ut_lane lane = {0};
        if (ut_read_at(fd, &lane, sizeof lane, (uint64_t)at) < 0 || shows_records(&lane))
            return false;
    }
}
