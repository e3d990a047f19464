/* The user-space driver, for one submitting thread. Work is asynchronous: each piece gives a fence to wait
 * on. */
#ifndef DRIVER_H
#define DRIVER_H

#include <stdbool.h>
#include <stdint.h>

struct buffer {
    uint64_t address; /* In the device's address space. */
    uint32_t bytes;
    const char *label;
};

bool driver_open(void);
void driver_close(void);

/* Buffers of up to 4 KiB are scratch, whose addresses are soon used again. */
struct buffer driver_allocate(const char *label, uint32_t bytes);
void driver_free(const struct buffer *buffer);
uint64_t driver_upload(const struct buffer *buffer);

/* Launches are batched: the device sees them at the next flush of their queue. `kernel` must be a literal. */
uint64_t driver_launch(uint32_t queue, const char *kernel, const struct buffer *input,
                       const struct buffer *output, uint16_t blocks);
void driver_flush(uint32_t queue);

/* False if the device has faulted, or if the time is up. By then the driver has reported that. */
bool driver_wait(uint64_t fence, long timeout_ms);

#endif
