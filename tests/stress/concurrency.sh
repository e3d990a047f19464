#!/bin/bash
# With a budget so small that most lanes are shared, and with one that keeps changing hands.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

reports=${UTRACE_TEST_STRESS:+1500}
"$UTRACE_BUILD/tests/stress/concurrency" 512K "${reports:-100}"
"$UTRACE_BUILD/tests/stress/concurrency" 6M "${reports:-25}"
