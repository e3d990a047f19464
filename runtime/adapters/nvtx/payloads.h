/* Turns NVTX's binary payloads into the arguments of a track event. */
#ifndef UTRACE_RUNTIME_ADAPTERS_NVTX_PAYLOADS_H
#define UTRACE_RUNTIME_ADAPTERS_NVTX_PAYLOADS_H

#include "runtime/adapters/nvtx/event.h"
#include "runtime/adapters/nvtx/payload_types.h"

/* A member that is flagged as the event's message names the event. What cannot be read marks it as trimmed.
 */
void event_add_payloads(struct event *event, const void *domain, const nvtxPayloadData_t *payloads,
                        size_t count);

#endif
