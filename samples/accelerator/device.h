/* A simulated accelerator: an MMU, compute queues with doorbells, and an interrupt. It records nothing. */
#ifndef DEVICE_H
#define DEVICE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    DEVICE_QUEUES = 2,
    QUEUE_SLOTS = 16,
    DEVICE_PAGES = 64,
    DEVICE_PAGE_BYTES = 2 << 20,
    BLOCK_BYTES = 1024, /* Of input, that each block of a kernel reads. */
};

/* The status register. */
enum {
    STATUS_DONE = 1 << 0,
    STATUS_QUEUE_HALTED = 1 << 4,
    STATUS_PAGE_FAULT = 1 << 5,
};

struct descriptor {
    uint64_t fence;
    uint64_t input;
    uint64_t output;
    uint32_t blocks;
};

struct interrupt {
    uint32_t queue;
    uint32_t slot;
    uint32_t status;
    uint64_t start_ns; /* CLOCK_BOOTTIME, to which the device keeps its clock. */
    uint64_t end_ns;
    uint64_t fault_address;
    bool fault_on_write;
};

/* The driver fills slots; the device reads them once the doorbell has rung. */
extern struct descriptor device_queues[DEVICE_QUEUES][QUEUE_SLOTS];

bool device_power_on(void);
void device_power_off(void);

/* Maps the first bytes of the page at `address`; none for 0. */
void device_set_mapping(uint64_t address, uint32_t bytes);

/* A flaw of the hardware: the work of this fence is done, but raises no interrupt. */
void device_lose_interrupt(uint64_t fence);

void device_copy(uint32_t bytes);
void device_ring_doorbell(uint32_t queue, uint32_t tail);

/* False once the power is off. */
bool device_wait_interrupt(struct interrupt *interrupt);

#endif
