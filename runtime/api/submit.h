#ifndef UTRACE_RUNTIME_SUBMIT_H
#define UTRACE_RUNTIME_SUBMIT_H

#include "runtime/ring/lane_write.h"
#include "utrace.h"

/* Records of one size that lie one after another, and get one time. */
struct ut_submission {
    struct ut_record_header record; /* The submit adds the counter and the thread id. */
    const void *bytes;
    uint32_t count;
    struct ut_place place; /* Result: that of the last, if it was recorded. */
};

/* For a count of 1. */
TraStatus ut_submit_one(uint64_t handle, struct ut_submission *submission);

/* UtraceSubmitFrom, with no symbol look-up in the way. */
TraStatus ut_submit(TraHandle handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                    const void *call_site);

#endif
