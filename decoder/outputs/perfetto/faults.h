/* Marks on a process's track when and why it was dumped, and how it ended. */
#ifndef UTRACE_OUTPUTS_PERFETTO_FAULTS_H
#define UTRACE_OUTPUTS_PERFETTO_FAULTS_H

#include "decoder/outputs/perfetto/hosts.h"
#include "decoder/outputs/perfetto/packet.h"

void faults_mark(struct packets *packets, const struct hosts *hosts, const struct trace_process *process,
                 uint64_t track_uuid);

#endif
