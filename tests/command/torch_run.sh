#!/bin/bash
# A real four-rank PyTorch job under `utrace run`: healthy, and broken in four ways.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

[[ ${UTRACE_TEST_PYTHON:-} ]] || skip "UTRACE_TEST_PYTHON does not name a Python with PyTorch"
export GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1 TMPDIR=$WORK
export UTRACE_ADAPTER_PATH=$UTRACE_BUILD/.libs:$UTRACE_SRC/python LD_LIBRARY_PATH=$UTRACE_BUILD/.libs
cp "$UTRACE_SRC/tests/programs/torch_job.py" train.py
torchrun=("$UTRACE_TEST_PYTHON" -m torch.distributed.run --nproc-per-node 4 --rdzv-backend c10d
    --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 train.py)

# torchrun takes its workers along only if it is asked to end.
trap 'jobs -p | xargs -r kill; wait; clean_up' EXIT

# expect_verdict FAULT LINE: the page in FAULT.err blames rank 2 alone, at the line of train.py with that label.
expect_verdict() {
    sed -n '/^utrace: /,/^utrace: the dumps are in/{p;/^utrace: the dumps/q}' "$1.err" | tee page
    expect_equal "$(grep -o '^suspect rank [0-9]*' page)" 'suspect rank 2'
    expect_match page "(call site|last call) .*train.py:$(grep -n "# line: $2" train.py | cut -d: -f1) "
}

# hang FAULT LINE: the verdict comes while the job still hangs.
hang() {
    utrace run -o "$1" --hang-after 8 -- "${torchrun[@]}" "$1" 2>"$1.err" &
    wait_until grep -q '^utrace: the dumps are in' "$1.err"
    expect_verdict "$@"
    kill $!
    wait $! || true
}

"${torchrun[@]}" >plain
expect_match plain '^loss 0x'
expect_status 0 utrace run -o healthy -- "${torchrun[@]}"
diff plain out
expect_no_match err utrace
[[ ! -e healthy && -z $(find "$UTRACE_RING_DIR" -name '*.ring') ]] || fail "the healthy run left something behind"

hang stall backward
expect_match page 'suspect rank 2 .*alive'
hang skip barrier
hang shape metric
expect_match page 'reason +mismatch'

expect_status 1 utrace run -o kill -- "${torchrun[@]}" kill
mv err kill.err
expect_verdict kill backward
