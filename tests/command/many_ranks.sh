#!/bin/bash
# A job of so many lanes that they are merged in groups reads as it does when they are merged at once.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"
need_stranger

RANK=0 "$PUPPET" "create queue 400" "submit queue 400" "report queue" </dev/null
run_python "$UTRACE_SRC/tests/bench/many_ranks_input.py" dumps/*.utrace 2100 job
mkdir temporary
touch -d yesterday temporary

TMPDIR=temporary utrace decode --fields n job 2>/dev/null | cksum >grouped
expect_equal "$(ls -A temporary)" ""
# The folder's time shows that it was used.
[[ temporary -nt job ]] || fail "no temporary file was made"
TMPDIR=missing utrace decode --fields n job 2>/dev/null | cksum | cmp - grouped
prlimit --fsize=300000 utrace decode --fields n job 2>/dev/null | cksum | cmp - grouped
expect_equal "$(utrace report --folded --sort object job | awk '{ sum += $NF } END { print sum }')" $((2100 * 400))
