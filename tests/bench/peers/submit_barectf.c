/* barectf as a flight recorder: a context for each thread, stamped by the counter, reusing one packet. */
#include "barectf.h"
#include "runtime/process/clock.h"
#include "tests/bench/task_record.h"

const char peer_label[] = "  barectf, a context per thread";
const char peer_target[] = "2x ours or more";

struct recorder {
    struct barectf_default_ctx context;
    uint8_t packet[128 * 1024];
};

static uint64_t read_clock(void *recorder)
{
    (void)recorder;
    return ut_cpu_counter();
}

static int is_full(void *recorder)
{
    (void)recorder;
    return 0;
}

static void open_packet(void *recorder)
{
    barectf_default_open_packet(&((struct recorder *)recorder)->context, 4711);
}

static void close_packet(void *recorder)
{
    barectf_default_close_packet(&((struct recorder *)recorder)->context);
}

void peer_run(void *unused, uint32_t count)
{
    (void)unused;
    static _Thread_local struct recorder own;
    struct recorder *recorder = &own;
    const struct barectf_platform_callbacks callbacks = {read_clock, is_full, open_packet, close_packet};
    barectf_init(&recorder->context, recorder->packet, sizeof recorder->packet, callbacks, recorder);
    open_packet(recorder);
    struct task_record task = task_record_make(1);
    memset(task.kernel, 'k', sizeof task.kernel - 1); /* It stores a string, so this makes 64 bytes. */
    for (task.id = 0; task.id < count; task.id++)
        barectf_trace_task(&recorder->context, task.id, task.address, task.size, task.queue, task.status,
                           task.flags, task.opcode, task.device, task.kernel);
}
