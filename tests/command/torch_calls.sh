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
    [(.[0] | del(.group, .phase)[] | select(. != "")), "-", .[].phase] | join(" ")' records >operations
diff - operations <<'END'
END
expect_equal "$(jq -r 'select(.struct == "torch_split").fields | "\(.peer) \(.sent) \(.received)"' records | xargs)" '0 4 4 1 12 4'
