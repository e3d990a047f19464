#include "runtime/snapshot/stub.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/snapshot/ring_view.h"
#include "runtime/system/sys.h"

enum {
    GRACE_SECONDS = 60,
};

bool ut_stub_is_old(const struct stat *status)
{
    return status->st_mtime < ut_clock_ns(CLOCK_REALTIME) / 1000000000 - GRACE_SECONDS;
}

bool ut_stub_is_empty(int fd)
{
    uint64_t magic = 0;
    struct stat status;
    if (fstat(fd, &status) != 0 || ut_read_at(fd, &magic, sizeof magic, 0) < 0 || magic != 0)
        return false;
    /* The header's texts and times could pass for a lane. */
    for (off_t at = roundup((off_t)sizeof(struct ut_ring_header), UT_UNIT_SIZE_MIN);;
         at += UT_UNIT_SIZE_MIN) {
        if ((at = lseek(fd, at, SEEK_DATA)) < 0)
            return errno == ENXIO;
        at -= at % UT_UNIT_SIZE_MIN;
        struct ut_lane lane = {0};
        if (ut_read_at(fd, &lane, sizeof lane, (uint64_t)at) < 0 ||
            (lane.claimed != 0 && ut_lane_fits(&lane.info, (uint64_t)(status.st_size - at))))
            return false;
    }
}
