#!/bin/bash
# usage: stacks.sh [CASE...]
# The frames of crashes against gdb's, damaged stacks, and `utrace pack --redact`.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"
need_stranger

run_python "$UTRACE_SRC/tests/command/stacks_cases.py" "$@"
