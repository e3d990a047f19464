#!/bin/bash
# The lane protocol holds in every state of the model, and fails without any one of its safeguards.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need spin
if sanitized; then skip "no code of ours runs here"; fi

# explore SCENARIO [SAFEGUARD]
explore() {
    spin -DSCENARIO="$1" ${2:+"-DNO_$2"} -a lane.pml >spin.log || fail "$(cat spin.log)"
    $CC -w -DSAFETY -o pan pan.c
    ./pan -m100000 -w20 >result || true
    rm -f ./*.trail
}

cp "$UTRACE_SRC/tests/model/lane.pml" .
for scenario in OWN SHARED HANDOVER; do
    explore "$scenario"
    expect_match result 'errors: 0$'
    expect_no_match result 'not completed|too small'
    echo "$scenario holds in $(awk '/states, stored/ { print $1 }' result) states"
done

while read -r scenario safeguard; do
    explore "$scenario" "$safeguard"
    expect_match result 'assertion violated'
    echo "$scenario fails with NO_$safeguard"
done <<'END'
OWN RECORD_KEPT
OWN OPEN_FENCE
OWN CLOSE_RELEASE
OWN STATE_ACQUIRE
OWN COPY_FENCE
SHARED EXCLUSIVE_SLOT
HANDOVER MEMBARRIER
HANDOVER LEAVE_RELEASE
HANDOVER CLAIM_FENCE
HANDOVER EXTENT_FENCE
END
