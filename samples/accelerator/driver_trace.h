/* What the driver records: its objects, the structs that go into them, its spans, and the events that dump
 * them. */
#ifndef DRIVER_TRACE_H
#define DRIVER_TRACE_H

#include <utrace.h>
#include <utrace_perfetto.h>

/* An object holds up to ten types of record. */
enum memory_record_type {
    RECORD_MAP,
    RECORD_UNMAP,
    RECORD_COPY,
};

enum queue_record_type {
    RECORD_LAUNCH,
    RECORD_DOORBELL,
    RECORD_COMPLETION,
};

enum lock_record_type {
    RECORD_LOCK_WANTED,
    RECORD_LOCK_TAKEN,
    RECORD_LOCK_GIVEN_UP,
};

struct mapping_record {
    uint64_t address;
    uint32_t bytes;
    char label[12];
};

struct copy_record {
    uint64_t fence;
    uint64_t address;
    uint32_t bytes;
};

struct launch_record {
    uint64_t fence;
    uint8_t queue;
    char kernel[15];
    uint64_t input;
    uint64_t output;
    uint16_t grid[3];
};

struct doorbell_record {
    uint8_t queue;
    uint32_t tail;
};

struct completion_record {
    uint64_t fence;
    uint32_t status;
};

struct lock_record {
    char lock[16];
};

extern TraHandle memory_trace;
extern TraHandle queue_trace;
extern TraHandle lock_trace;
extern TraEventHandle fault_event;
extern TraEventHandle timeout_event;
extern UtraceCategory api_category;
extern UtraceCategory device_category;

/* On failure, UtraceLastError() says why. */
bool driver_trace_open(void);
void driver_trace_close(void);

void driver_trace_fault(uint64_t fence, uint64_t address, uint32_t status, char access, const char *cause);

/* Writes a dump, or says on stderr why it cannot. */
void driver_trace_report(TraEventHandle event);

#endif
