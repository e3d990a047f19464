#!/bin/bash
# utrace.torch sees each call of torch.distributed on gloo, also under FSDP and torch.compile, and changes no result.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

[[ ${UTRACE_TEST_PYTHON:-} ]] || skip "UTRACE_TEST_PYTHON does not name a Python with PyTorch"
need jq
export GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1 LD_LIBRARY_PATH=$UTRACE_BUILD/.libs
job=("$UTRACE_TEST_PYTHON" -W ignore "$UTRACE_SRC/tests/programs/torch_calls.py")

"${job[@]}" "$WORK/plain-meeting" >plain
UTRACE_KEEP=always PYTHONPATH=$UTRACE_SRC/python/utrace/_startup expect_status 0 "${job[@]}" "$WORK/meeting"
diff plain out
expect_no_match err utrace

# No launcher set RANK, so the rank comes from torch.distributed.
utrace decode --format json --call-site --rank 0 "$UTRACE_RING_DIR" >records
expect_equal "$(jq -r '.site.file' records | sort -u)" "${job[-1]}"

# One line for each operation: its fields, then its phases.
jq -rs 'map(.fields | select(.phase)) | to_entries | group_by(.value | del(.phase)) | sort_by(.[0].key)[] | map(.value) |
    [(.[0] | del(.group, .phase)[] | select(. != "")), "-", .[].phase] | join(" ")' records |
    sed -E 's/( polling)+/ polling/; s/finished polling/finished/' >operations
diff - operations <<'END'
0 all_reduce 3 float32 -1 max 3 - issued finished
1 broadcast 4 float32 1 2x2 - issued finished
2 reduce 2 float32 0 sum 2 - issued finished
3 all_gather 4 float32 -1 2 - issued finished
4 all_gather_into_tensor 4 float32 -1 4 - issued finished
5 gather 1 float32 1 1 - issued finished
6 scatter 1 float32 0 1 - issued finished
7 reduce_scatter_tensor 4 float32 -1 sum 4 - issued finished
8 all_to_all_single 0 -1 - issued finished
9 barrier 0 -1 - issued finished
10 monitored_barrier 0 -1 - issued finished
11 all_reduce 5 float32 -1 sum 5 - issued finished
12 all_reduce 6 float32 -1 sum 6 - posted polling finished
0 send 1 5 28 - posted waiting finished
0 receive 1 5 28 - posted waiting finished
0 send 1 0 32 - posted waiting finished
13 all_reduce 2 float32 -1 max 2 - issued cancelled
13 barrier 0 -1 - issued finished
14 all_reduce 9 float32 -1 sum 9 - issued finished
15 all_gather_into_tensor 20 float32 -1 20 - issued finished
16 reduce_scatter_tensor 20 float32 -1 avg 20 - issued finished
0 all_reduce 11 float32 -1 sum 11 - issued failed
17 barrier 0 -1 - issued finished
END
expect_equal "$(jq -r 'select(.struct == "torch_split").fields | "\(.peer) \(.sent) \(.received)"' records | xargs)" '0 4 4 1 12 4'
