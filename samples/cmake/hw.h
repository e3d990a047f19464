/* What the device writes when a task ends. */
#ifndef HW_H
#define HW_H

#include <stdint.h>

enum hw_status {
    HW_OK,
    HW_RETRY,
    HW_FAULT
};

struct hw_cqe {
    uint64_t fence;
    uint32_t valid : 1;
    uint32_t queue : 7;
    enum hw_status status : 2;
    int32_t credits : 6;
    void (*callback)(const struct hw_cqe *cqe);
};

#endif
