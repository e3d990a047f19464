/* Times NVTX's calls against the floor. NVTX_INJECTION64_PATH must name libutrace-nvtx.so. */
#include <nvtx3/nvToolsExt.h>

#include "tests/bench/timing.h"

static void push_and_pop(void *unused, uint32_t count)
{
    (void)unused;
    for (uint32_t index = 0; index < count; index++) {
        nvtxRangePushA("forward");
        nvtxRangePop();
    }
}

static void push_and_pop_in_domain(void *domain, uint32_t count)
{
    const nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                              .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                              .message.registered =
                                                  nvtxDomainRegisterStringA(domain, "forward")};
    for (uint32_t index = 0; index < count; index++) {
        nvtxDomainRangePushEx(domain, &attributes);
        nvtxDomainRangePop(domain);
    }
}

int main(void)
{
    struct contender contenders[] = {
        {"floor", run_floor, NULL, 0},
        {"NVTX push and pop", push_and_pop, NULL, 0},
        {"NVTX push and pop in a domain", push_and_pop_in_domain, nvtxDomainCreateA("model"), 0},
    };
    if (!contenders[2].context)
        return 1;
    race(contenders, 3, 1, 200);
    for (size_t index = 1; index < 3; index++)
        figure(contenders[index].label, "5 x", "%.1f ns, %.2f x", contenders[index].best_ns,
               contenders[index].best_ns / contenders[0].best_ns);
    return 0;
}
