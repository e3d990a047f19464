#!/bin/bash
# The plug-in under real NCCL, with three ranks on one GPU. NCCL_HOME may name the prefix of NCCL 2.27.3 or later.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

nvidia-smi -L 2>/dev/null | grep -q '^GPU' || skip "there is no NVIDIA GPU"
need nvcc jq
nvcc -o job "$UTRACE_SRC/tests/gpu/nccl_job.c" -lnccl ${NCCL_HOME:+"-I$NCCL_HOME/include" "-L$NCCL_HOME/lib"}
export LD_LIBRARY_PATH=${NCCL_HOME:+$NCCL_HOME/lib:}${LD_LIBRARY_PATH:-} NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 WORLD_SIZE=3
export NCCL_PROFILER_PLUGIN=$UTRACE_BUILD/.libs/libnccl-profiler-utrace.so

UTRACE_KEEP=always timeout 200 ./job 3
utrace decode --format json "$UTRACE_RING_DIR"/*.ring | jq -r '"\(.struct) \(.fields.phase)"' | sort | uniq -c | xargs -L1 >counts
diff - counts <<'END'
30 nccl_collective finished
30 nccl_collective issued
30 nccl_collective started
60 nccl_message finished
60 nccl_message issued
60 nccl_message started
END
rm "$UTRACE_RING_DIR"/*.ring

utrace run -o hung --hang-after 10 -- timeout 120 ./job 3 1 2>verdict &
wait_until test -s verdict
expect_equal "$(utrace diagnose --format json hung | jq -c '[.suspects[].rank]')" '[1]'
kill %1
wait || true
