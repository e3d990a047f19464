#include "runtime/snapshot/ring_life.h"

#include <sys/param.h>

#define WEEK_NS (INT64_C(7) * 24 * 3600 * 1000 * 1000 * 1000)

int64_t ut_ring_last_active_ns(const struct ut_ring_header *header)
{
    int64_t newest_ns = header->process.created_ns;
    for (size_t i = 0; i < UT_ANCHOR_SLOTS; i++)
        newest_ns = MAX(newest_ns, header->anchors[i].real_ns);
    return newest_ns;
}

enum ut_liveness ut_ring_unlocked_liveness(const struct ut_ring_header *header, const char *boot_id,
                                           int64_t now_ns)
{
    const char *its_id = header->process.boot_id;
    const size_t length = MIN(strcspn(boot_id, "\n"), strnlen(its_id, sizeof header->process.boot_id));
    const struct ut_status *status = &header->status;
    return memcmp(boot_id, its_id, length) == 0 || status->exited ||
                   (status->fault_signal != 0 && !status->fault_is_handed_on) ||
                   ut_ring_last_active_ns(header) < now_ns - WEEK_NS
               ? UT_LIVENESS_DEAD
               : UT_LIVENESS_UNKNOWN;
}
