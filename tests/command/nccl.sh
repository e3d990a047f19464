#!/bin/bash
# The NCCL plug-in under a host that calls it as NCCL does, and what diagnose makes of the records.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need jq

export NCCL_PROFILER_PLUGIN=$UTRACE_BUILD/.libs/libnccl-profiler-utrace.so
host=$UTRACE_BUILD/tests/programs/nccl_host

# play VERSION STEPS FAULT: a process for each rank.
play() {
    rm -rf "$UTRACE_RING_DIR"
    for rank in 0 1 2 3; do RANK=$rank WORLD_SIZE=4 expect_status 137 "$host" "$@" "$rank" 2>/dev/null; done
}

tally() {
    utrace decode --format json "$UTRACE_RING_DIR" |
        jq -r '.fields | "\(.call // .direction) \(.count // .bytes) \(.phase)"' | sort | uniq -c | xargs -L1
}

for version in 4 5; do
    play "$version" 10 none
    diff - <(tally) <<'END'
44 AllReduce 1024 finished
44 AllReduce 1024 issued
44 AllReduce 1024 started
40 Broadcast 8 finished
40 Broadcast 8 issued
40 Broadcast 8 started
40 receive 20480 finished
40 receive 20480 issued
40 receive 20480 started
40 send 20480 finished
40 send 20480 issued
40 send 20480 started
END
done

suspects() {
    utrace diagnose --format json "$UTRACE_RING_DIR" | jq -r '.suspects[] | "\(.rank) \(.reason)"' | sort -u
}

expect_equal "$(suspects)" ''
for fault in absent:never_issued frozen:not_started count:mismatch; do
    play 5 10 "${fault%:*}"
    expect_equal "$(suspects)" "2 ${fault#*:}"
    # One process may hold all ranks.
    rm -r "$UTRACE_RING_DIR"
    expect_status 137 "$host" 4 10 "${fault%:*}" 0 1 2 3 2>/dev/null
    expect_equal "$(suspects)" "2 ${fault#*:}"
done
for fault in 'absent:2 behind_or_waiting' frozen: 'count:2 mismatch'; do
    UTRACE_NCCL_KERNELS=0 play 5 10 "${fault%:*}"
    expect_equal "$(suspects)" "${fault#*:}"
done

# Without kernel events no end is claimed, and what a graph captured is left out.
UTRACE_NCCL_KERNELS=0 play 5 10 none
expect_equal "$(tally | xargs)" '44 AllReduce 1024 queued 40 receive 20480 queued 40 send 20480 queued'

# Far more operations than the table has slots, of which the messages to oneself never end.
rm -r "$UTRACE_RING_DIR"
expect_status 137 "$host" 5 5000 absent 0 2>/dev/null
expect_equal "$(utrace decode --format json --struct nccl_collective --where 'seq >= 9999' "$UTRACE_RING_DIR" |
    jq -r '.fields | "\(.seq) \(.phase)"' | sort | xargs)" '10000 issued 10000 started 9999 finished 9999 issued 9999 started'
