#!/bin/bash
# Kills at random in a host that also forks, starts threads, creates, destroys and exits.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

export ASAN_OPTIONS=detect_leaks=0
if [[ ! ${UTRACE_TEST_STRESS:-} ]]; then
    "$UTRACE_BUILD/tests/stress/kills" 100 1
    exit
fi

# Two at a time, and in memory, where a ring costs least.
memory=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$memory"; clean_up' EXIT
halves=()
for seed in 1 2; do
    TMPDIR=$memory UTRACE_RING_DIR=$memory/$seed "$UTRACE_BUILD/tests/stress/kills" $((${UTRACE_TEST_KILLS:-100000} / 2)) $seed &
    halves+=($!)
done
for half in "${halves[@]}"; do wait "$half"; done
