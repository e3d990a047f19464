/* Marks on a process's track when and why it was dumped, and how it ended. */
#ifndef UTRACE_EXPORT_PERFETTO_FAULTS_H
#define UTRACE_EXPORT_PERFETTO_FAULTS_H

#include "decoder/export/perfetto/packet.h"
#include "decoder/reader/query/hosts.h"

void faults_mark(struct packets *packets, const struct hosts *hosts, const struct trace_process *process,
                 uint64_t track_uuid);

#endif
