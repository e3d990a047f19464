/* Writes the million records of decode_input.c as 32 CTF streams, with the tracer that barectf generates. */
#include <stdio.h>
#include <stdlib.h>

#include "barectf.h"
#include "tests/bench/task_record.h"

enum {
    LANES = 32,
    PACKET_SIZE = 256 * 1024,
};

struct lane {
    struct barectf_default_ctx context;
    FILE *file;
    uint8_t packet[PACKET_SIZE];
};

static struct lane lanes[LANES];
static uint64_t now_ns = UINT64_C(1772373909000000000);

static uint64_t read_clock(void *lane)
{
    return now_ns;
}

static int is_full(void *lane)
{
    return 0;
}

static void open_packet(void *lane)
{
    barectf_default_open_packet(&((struct lane *)lane)->context, 4711);
}

static void close_packet(void *data)
{
    struct lane *lane = data;
    barectf_default_close_packet(&lane->context);
    if (fwrite(lane->packet, PACKET_SIZE, 1, lane->file) != 1)
        exit(EXIT_FAILURE);
}

int main(void)
{
    const struct barectf_platform_callbacks callbacks = {read_clock, is_full, open_packet, close_packet};
    for (int i = 0; i < LANES; i++) {
        char path[32];
        snprintf(path, sizeof path, "ctf/stream%d", i);
        if (!(lanes[i].file = fopen(path, "w")))
            return EXIT_FAILURE;
        barectf_init(&lanes[i].context, lanes[i].packet, PACKET_SIZE, callbacks, &lanes[i]);
        open_packet(&lanes[i]);
    }
    for (uint64_t id = 0; id < 1000000; id++, now_ns += 31) {
        const struct task_record task = task_record_make(id);
        barectf_trace_task(&lanes[id % LANES].context, task.id, task.address, task.size, task.queue,
                           task.status, task.flags, task.opcode, task.device, task.kernel);
    }
    for (int i = 0; i < LANES; i++)
        close_packet(&lanes[i]);
    return EXIT_SUCCESS;
}
