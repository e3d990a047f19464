#!/bin/bash
# Kills at random in a host that also forks, starts threads, creates, destroys and exits.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

kills=100
if [[ ${UTRACE_TEST_STRESS:-} ]]; then
    kills=${UTRACE_TEST_KILLS:-100000}
    # In memory, where a ring costs least.
    UTRACE_RING_DIR=$(mktemp -d -p /dev/shm)
fi
ASAN_OPTIONS=detect_leaks=0 "$UTRACE_BUILD/tests/stress/kills" "$kills"
rmdir "$UTRACE_RING_DIR"
