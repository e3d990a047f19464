/* Puts processes of several hosts side by side: on one clock, and with no pid or tid used twice. */
#ifndef UTRACE_READER_QUERY_HOSTS_H
#define UTRACE_READER_QUERY_HOSTS_H

#include "decoder/reader/dumps/trace.h"

/* One boot of one machine. */
struct host {
    uint32_t number;
    int64_t real_offset_ns;
};

struct hosts {
    struct table by_boot;
    ARRAY_OF(const struct host *) of_process;
    /* The timeline's clock is the boot clock of the host that started first, so no time is negative. */
    int64_t real_offset_ns;
    const struct trace_process *first; /* One of that host. */
    struct table threads;              /* By process and tid. */
    struct table taken_ids;
    uint32_t spare_id;
};

/* False for want of memory. Release it in either case. */
bool hosts_init(struct hosts *hosts, const struct trace *trace);
void hosts_release(struct hosts *hosts);

/* Where the timeline's clock starts, in the Unix time of that process. */
static inline int64_t hosts_zero_ns(const struct hosts *hosts, const struct trace_process *process)
{
    return (int64_t)((__int128)process->clock.real_offset_ns - process->boot_started_ns +
                     hosts->real_offset_ns);
}

static inline int64_t hosts_time(const struct hosts *hosts, const struct trace_process *process,
                                 int64_t unix_ns)
{
    return clock_clamp((__int128)unix_ns - hosts_zero_ns(hosts, process));
}

struct host_thread {
    uint32_t id;      /* Its tid, unless a thread of another process has that. */
    const char *name; /* Or null. */
};

/* A process has the id of its first thread. Null for want of memory. */
struct host_thread *hosts_thread(struct hosts *hosts, const struct trace_process *process, uint32_t tid);

#endif
