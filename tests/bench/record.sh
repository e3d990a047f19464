#!/bin/bash
# UTRACE_RECORD and UTRACE_PRINTF against the floor and snprintf.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

"$UTRACE_BUILD/tests/bench/record"
