#!/bin/bash
# Kept records survive kills at random moments, whole, and none comes back after its release.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

kills=200
[[ ! ${UTRACE_TEST_STRESS:-} ]] || kills=1000
"$UTRACE_BUILD/tests/stress/kept_kills" $kills
