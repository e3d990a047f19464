#include "decoder/export/ftrace/origins.h"

#include <stdlib.h>

/* That of the lane's last line. */
struct lane_origin {
    uint32_t tid;
    struct ftrace_origin origin; /* Its comm is null before the first. */
};

bool origins_init(struct origins *origins, struct ftrace_lines *lines, const struct trace *trace)
{
    *origins =
        (struct origins){.lines = lines, .lanes = calloc(trace->lanes.count + 1, sizeof *origins->lanes)};
    return origins->lanes && hosts_init(&origins->hosts, trace);
}

void origins_release(struct origins *origins)
{
    hosts_release(&origins->hosts);
    free(origins->lanes);
}

static struct ftrace_origin look_up(struct origins *origins, const struct trace_lane *lane, uint32_t tid)
{
    const struct ut_process *identity = &lane->process->identity;
    const struct host_thread *first = hosts_thread(&origins->hosts, lane->process, identity->pid);
    const struct host_thread *thread = hosts_thread(&origins->hosts, lane->process, tid);
    if (!first || !thread) {
        origins->out_of_memory = true;
        return (struct ftrace_origin){0};
    }
    /* A shared lane does not know its writers' names. */
    const char *comm = tid == lane->info.tid ? lane->info.thread_name
                       : thread->name        ? thread->name
                       : thread == first     ? identity->name
                                             : "";
    return (struct ftrace_origin){
        .comm = comm, .comm_size = strlen(comm), .pid = (int32_t)thread->id, .tgid = (int32_t)first->id};
}

int32_t origins_start_line(struct origins *origins, const struct trace_lane *lane, uint32_t tid,
                           uint64_t time_ns)
{
    struct lane_origin *last = &origins->lanes[lane->number];
    if (!last->origin.comm || last->tid != tid)
        *last = (struct lane_origin){tid, look_up(origins, lane, tid)};
    last->origin.time_ns = time_ns;
    ftrace_start_line(origins->lines, &last->origin);
    return last->origin.tgid;
}
