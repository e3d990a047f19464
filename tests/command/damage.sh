#!/bin/bash
# What each command prints, says and exits with when its input is damaged or from a later release.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"
need_stranger

run_python "$UTRACE_SRC/tests/command/damage_cases.py"
