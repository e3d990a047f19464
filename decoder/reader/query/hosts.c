#include "decoder/reader/query/hosts.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SPARE_ID = 10000000 /* Above every real tid. */
};

static bool add_process(struct hosts *hosts, const struct trace_process *process)
{
    const struct ut_process *identity = &process->identity;
    char key[sizeof identity->boot_id + sizeof identity->host] = "";
    memcpy(key, identity->boot_id, strnlen(identity->boot_id, sizeof identity->boot_id));
    memcpy(key + sizeof identity->boot_id, identity->host, strnlen(identity->host, sizeof identity->host));
    const uint32_t known = table_count(&hosts->by_boot);
    const uint32_t number = table_add(&hosts->by_boot, key, sizeof key);
    if (number == TABLE_NONE)
        return false;
    struct host *host = table_value(&hosts->by_boot, number);
    if (number == known) {
        *host = (struct host){number, process->boot_started_ns};
        if (number == 0 || host->real_offset_ns < hosts->real_offset_ns)
            hosts->real_offset_ns = host->real_offset_ns;
    }
    if (host->real_offset_ns == hosts->real_offset_ns)
        hosts->first = process;
    return ARRAY_PUSH(&hosts->of_process, host) && hosts_thread(hosts, process, identity->pid);
}

bool hosts_init(struct hosts *hosts, const struct trace *trace)
{
    *hosts = (struct hosts){
        .by_boot.value_size = sizeof(struct host),
        .threads.value_size = sizeof(struct host_thread),
        .spare_id = FIRST_SPARE_ID,
    };
    for (size_t index = 0; index < trace->processes.count; index++)
        if (!add_process(hosts, trace->processes.items[index]))
            return false;
    for (size_t index = 0; index < trace->lanes.count; index++) {
        const struct trace_lane *lane = trace->lanes.items[index];
        if (lane->info.tid == 0)
            continue;
        struct host_thread *thread = hosts_thread(hosts, lane->process, lane->info.tid);
        if (!thread)
            return false;
        thread->name = lane->info.thread_name;
    }
    return true;
}

void hosts_release(struct hosts *hosts)
{
    table_release(&hosts->by_boot);
    free(hosts->of_process.items);
    table_release(&hosts->threads);
    table_release(&hosts->taken_ids);
}

struct host_thread *hosts_thread(struct hosts *hosts, const struct trace_process *process, uint32_t tid)
{
    const uint32_t key[] = {process->number, tid};
    struct host_thread *thread = table_put(&hosts->threads, key, sizeof key);
    if (!thread || thread->id != 0)
        return thread;
    const uint32_t known = table_count(&hosts->taken_ids);
    const uint32_t number = table_add(&hosts->taken_ids, &tid, sizeof tid);
    if (number == TABLE_NONE)
        return NULL;
    thread->id = number == known && tid != 0 && tid < FIRST_SPARE_ID ? tid : hosts->spare_id++;
    return thread;
}
