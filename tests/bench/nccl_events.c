/* Times the plug-in's calls for one collective. NCCL_PROFILER_PLUGIN must name it. */
#include "tests/bench/timing.h"
#include "tests/support/fake_nccl.h"

enum {
    CHANNELS_MAX = 16
};

struct load {
    struct fake_communicator communicator;
    uint8_t channels;
    bool with_proxy;
};

static void run_collectives(void *context, uint32_t count)
{
    const struct load *load = context;
    struct nccl_event event = {
        .collective = {
            .function = "AllReduce", .count = 1024, .data_type = "ncclFloat32", .channels = load->channels}};
    for (uint32_t index = 0; index < count; index++) {
        void *operation = fake_enqueue(&load->communicator, NCCL_EVENT_COLLECTIVE, &event, false),
             *channels[CHANNELS_MAX];
        fake_stop(&load->communicator, operation);
        for (int channel = 0; load->with_proxy && channel < load->channels; channel++)
            channels[channel] = fake_start_channel(&load->communicator, operation);
        for (int channel = 0; load->with_proxy && channel < load->channels; channel++)
            fake_stop_channel(&load->communicator, channels[channel]);
    }
}

int main(void)
{
    const struct fake_communicator communicator = fake_init(5, 1, NULL, 8, 0);
    struct contender contenders[] = {
        {"on the thread that launches it", run_collectives, &(struct load){communicator, 2, false}, 0},
        {"with the proxy thread's events of 2 channels", run_collectives,
         &(struct load){communicator, 2, true}, 0},
        {"with the proxy thread's events of 16 channels", run_collectives,
         &(struct load){communicator, CHANNELS_MAX, true}, 0},
    };
    race(contenders, 3, 1, 100);
    for (size_t index = 0; index < 3; index++)
        figure(contenders[index].label, index < 2 ? "150 ns" : NULL, "%.0f ns", contenders[index].best_ns);
    return 0;
}
