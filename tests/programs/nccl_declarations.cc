/* Compiles only if our declarations of NCCL's profiler interface agree with those in NCCL's source. */
#include <cstddef>
#include <cstdint>
#include <sys/types.h>
#include <type_traits>

#include "runtime/adapters/nccl/profiler_interface.h"

/* What nccl_profiler.h takes from headers that need CUDA, and from one that NCCL's build generates. */
#define NCCL_OS_H_
typedef pid_t ncclPid_t;
typedef nccl_result ncclResult_t;
typedef void *ncclDebugLogger_t;
#include "nccl_profiler.h"

#define SAME_MEMBER(ours, our_member, theirs, their_member)                                                  \
    static_assert(offsetof(ours, our_member) == offsetof(theirs, their_member) &&                            \
                      sizeof(ours{}.our_member) == sizeof(theirs{}.their_member),                            \
                  #our_member)
#define SAME_IN_V5(ours, theirs) SAME_MEMBER(nccl_event, ours, ncclProfilerEventDescr_v5_t, theirs)
#define SAME_IN_BOTH(ours, theirs)                                                                           \
    SAME_MEMBER(nccl_event, ours, ncclProfilerEventDescr_v4_t, theirs);                                      \
    SAME_IN_V5(ours, theirs)
#define SAME_FUNCTION(ours, theirs)                                                                          \
    SAME_MEMBER(nccl_profiler, ours, ncclProfiler_v4_t, theirs);                                             \
    SAME_MEMBER(nccl_profiler, ours, ncclProfiler_v5_t, theirs)

SAME_MEMBER(nccl_event, type.v4, ncclProfilerEventDescr_v4_t, type);
SAME_IN_V5(type.v5, type);
SAME_IN_BOTH(parent, parentObj);
SAME_IN_BOTH(rank, rank);
SAME_IN_BOTH(collective.function, coll.func);
SAME_IN_BOTH(collective.count, coll.count);
SAME_IN_BOTH(collective.root, coll.root);
SAME_IN_BOTH(collective.data_type, coll.datatype);
SAME_IN_BOTH(collective.channels, coll.nChannels);
SAME_IN_BOTH(message.function, p2p.func);
SAME_IN_BOTH(message.data_type, p2p.datatype);
SAME_IN_BOTH(message.count, p2p.count);
SAME_IN_BOTH(message.peer, p2p.peer);
SAME_IN_BOTH(message.channels, p2p.nChannels);
SAME_IN_V5(collective_call.is_in_graph, collApi.graphCaptured);
SAME_IN_V5(message_call.is_in_graph, p2pApi.graphCaptured);

SAME_FUNCTION(init, init);
SAME_FUNCTION(start_event, startEvent);
SAME_FUNCTION(stop_event, stopEvent);
SAME_FUNCTION(record_event_state, recordEventState);
SAME_FUNCTION(finalize, finalize);
static_assert(std::is_same<decltype(nccl_profiler{}.init.v4), decltype(ncclProfiler_v4_t::init)>::value,
              "init");
static_assert(std::is_same<decltype(nccl_profiler{}.init.v5), decltype(ncclProfiler_v5_t::init)>::value,
              "init");

#define SAME_BIT(ours, theirs) static_assert(+NCCL_EVENT_##ours == +ncclProfile##theirs, #ours)
SAME_BIT(GROUP, Group);
SAME_BIT(COLLECTIVE, Coll);
SAME_BIT(MESSAGE, P2p);
SAME_BIT(KERNEL_CHANNEL, KernelCh);
SAME_BIT(GROUP_CALL, GroupApi);
SAME_BIT(COLLECTIVE_CALL, CollApi);
SAME_BIT(MESSAGE_CALL, P2pApi);
