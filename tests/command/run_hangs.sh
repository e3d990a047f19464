#!/bin/bash
# `utrace run --hang-after` on a program with no ranks: a hang is something open while nothing progresses.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

mkfifo lines
UTRACE_ADAPTER_PATH=none utrace run -o hung --hang-after 0.1 "$UTRACE_BUILD/tests/programs/open_slice" <lines 2>said &
job=$!
exec {lines}>lines

has_verdicts() {
    [[ $(grep -c 'the dumps are in' said) == "$1" ]]
}

# An idle program has nothing open.
echo mark >&"$lines"
sleep 0.5
expect_empty said

echo begin >&"$lines"
wait_until has_verdicts 1
expect_match said '^utrace: the job has made no progress for 100ms. It is left running$'
sleep 0.5
has_verdicts 1 || fail "the verdict came again: $(<said)"
expect_equal "$(info .liveness hung)" alive

# It goes on, hangs anew, and ends well.
printf 'end\n' >&"$lines"
sleep 0.3
printf 'begin\n' >&"$lines"
wait_until has_verdicts 2
printf 'end\n' >&"$lines"
exec {lines}>&-
wait "$job"
has_verdicts 2 || fail "a success was explained: $(<said)"
expect_equal "$(ls -A "$UTRACE_RING_DIR")" ""
