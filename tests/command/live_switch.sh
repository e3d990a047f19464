#!/bin/bash
# utrace enable and disable, on objects that exist and on those that are made later.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

# expect_recording EXPECTED OBJECT...: submits to each, and compares those that took the record.
expect_recording() {
    local object before after
    local counts='.lanes | group_by(.object)[] | select(map(.written) | add > 0) | "\(.[0].object) \(map(.written) | add)"'
    before=$(info "$counts" "$(ring_of "$PID")")
    for object in "${@:2}"; do tell "submit $object 1"; done
    after=$(info "$counts" "$(ring_of "$PID")")
    expect_equal "$(comm -13 <(echo "$before") <(echo "$after") | cut -d' ' -f1 | xargs)" "$1"
}

start
tell "create dma0" "create dma1" "create queue" "create dma9" "destroy dma9"
expect_status 0 utrace disable "$PID" 'dma*'
expect_equal "$(<out)" $'object dma0: off\nobject dma1: off'
expect_empty err
expect_recording "other queue" dma0 dma1 dma2 other queue
expect_equal "$(info '[.lanes[] | select(.enabled | not) | .object] | unique' rings)" '["dma0","dma1","dma2"]'

# Once the rule that switched off is dropped, names that no rule matches must still be on.
expect_status 0 utrace enable "$PID" 'dma*' queue
expect_match out '^object queue: already on$'
expect_recording "dma0 dma2 dma3 fresh" dma0 dma2 dma3 fresh

expect_status 0 utrace disable "$(ring_of "$PID")" 'queue, not yet'
expect_equal "$(<out)" 'object queue: off'
expect_match err "'not.*yet' matches no object or category now"

# Repeats do not fill the rules, and a refusal changes nothing.
long=$(printf 'x%.0s' {1..240})
for _ in {1..10}; do expect_status 0 utrace disable "$PID" "$long"; done
expect_status 1 utrace disable "$PID" dma0 "$long"{1..9}
expect_match err 'rules is full'
expect_recording dma0 dma0
expect_status 0 utrace disable "$PID" '*'
expect_recording "" dma0 fresh newest
finish

# Here names that no rule matches are off, and stay so.
start env UTRACE_ENABLE=queue
tell "create queue" "create detail"
expect_status 0 utrace disable "$PID" queue
expect_status 0 utrace enable "$PID" 'det*'
expect_recording "detail details" detail details other queue

kill_puppet
expect_status 1 utrace enable "$PID" queue
expect_match err 'it is dead'
expect_status 1 utrace enable 2147483647 queue
expect_status 2 utrace enable "$PID"
expect_status 2 utrace enable queue "$PID"
for glob in "" "a,,b" "a,-b" "$long$long"; do expect_status 2 utrace enable "$PID" "$glob"; done
