/* The part of the ABI that only the inline code of Perfetto's own headers calls. */
#ifndef UTRACE_PERFETTO_SDK_ABI_H
#define UTRACE_PERFETTO_SDK_ABI_H

#include <sys/types.h>

#include "atrace_types.h"

struct PerfettoProducerBackendInitArgs;
struct PerfettoHeapBuffer;

/* The client writes to the current chunk by itself, and calls in when that is full. */
struct PerfettoStreamWriter {
    struct PerfettoHeapBuffer *impl;
    uint8_t *begin;
    uint8_t *end;
    uint8_t *write_ptr;
    size_t written_previously;
};

TRACE_EXPORT struct PerfettoProducerBackendInitArgs *PerfettoProducerBackendInitArgsCreate(void);
TRACE_EXPORT void PerfettoProducerBackendInitArgsDestroy(struct PerfettoProducerBackendInitArgs *args);
TRACE_EXPORT void
PerfettoProducerBackendInitArgsSetShmemSizeHintKb(struct PerfettoProducerBackendInitArgs *args,
                                                  uint32_t size_kb);
TRACE_EXPORT void PerfettoProducerBackendInitArgsSetMachineId(struct PerfettoProducerBackendInitArgs *args,
                                                              uint32_t machine_id);
TRACE_EXPORT void PerfettoProducerSystemInit(const struct PerfettoProducerBackendInitArgs *args);
TRACE_EXPORT void PerfettoProducerInProcessInit(const struct PerfettoProducerBackendInitArgs *args);
TRACE_EXPORT pid_t PerfettoGetThreadIdImpl(void);

TRACE_EXPORT struct PerfettoHeapBuffer *PerfettoHeapBufferCreate(struct PerfettoStreamWriter *writer);
TRACE_EXPORT void PerfettoHeapBufferCopyInto(struct PerfettoHeapBuffer *heap,
                                             struct PerfettoStreamWriter *writer, void *to, size_t size);
TRACE_EXPORT void PerfettoHeapBufferDestroy(struct PerfettoHeapBuffer *heap,
                                            struct PerfettoStreamWriter *writer);
TRACE_EXPORT void PerfettoStreamWriterAppendBytesSlowpath(struct PerfettoStreamWriter *writer,
                                                          const uint8_t *bytes, size_t size);
TRACE_EXPORT void PerfettoStreamWriterReserveBytesSlowpath(struct PerfettoStreamWriter *writer, size_t size);
TRACE_EXPORT uint8_t *PerfettoStreamWriterAnnotatePatch(struct PerfettoStreamWriter *writer, uint8_t *patch);
TRACE_EXPORT void PerfettoStreamWriterNewChunk(struct PerfettoStreamWriter *writer);
TRACE_EXPORT void PerfettoStreamWriterUpdateWritePtr(struct PerfettoStreamWriter *writer);

#endif
