#!/bin/bash
# utrace tail prints each record once, or says that it missed it.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

# follow OPTION...: leaves the records in `lines` and the messages in `notices`.
follow() {
    : >lines
    utrace tail --format json "$@" "$PID" >lines 2>notices &
    follower=$!
}

has_tick() {
    grep -q "\"object\":\"$1\".*\"n\":$2," lines
}

# paused ORDER...: the follower sleeps through them.
paused() {
    kill -STOP "$follower"
    wait_until has_state "$follower" T
    tell "$@"
    kill -CONT "$follower"
}

count_missed() {
    awk '$3 == "missed" { sum += $4 } END { print sum + 0 }' notices
}

start
tell "create queue 64" "submit queue 30"
follow
wait_until has_tick queue 29
tell "submit queue 5" "threads queue 3"
wait_until has_tick queue 37
expect_equal "$(json_ticks <lines)" "$(seq -s ' ' 20 37)"
expect_empty notices

tell "submit later 1"
wait_until has_tick later 0
paused "submit queue 5000"
wait_until has_tick queue 5037
expect_match notices "missed [0-9]+ records of queue \(thread $PID\)"
expect_equal $(($(grep -c '"queue"' lines) + $(count_missed))) $((5038 - 20))

# The last records of a process arrive, though its ring file goes with it.
kill -STOP "$follower"
tell "submit later 2"
finish
kill -CONT "$follower"
wait "$follower"
has_tick later 2 || fail "the last record is missing"
expect_match notices "process $PID has ended"

# A writer at full speed: the records that are printed and those that are missed add up.
start
tell "create hot 16" "submit hot 1"
follow
wait_until has_tick hot 0
tell "submit hot 3000000"
finish
wait "$follower"
json_ticks <lines | tr ' ' '\n' | sort -cnu
expect_equal $(($(wc -l <lines) + $(count_missed))) 3000001

# So they do where the budget leaves the threads only a lane to share.
start env UTRACE_BUDGET=128K
tell "create crowded 60000" use-up-budget "submit crowded 1"
follow
wait_until has_tick crowded 0
tell "crowd crowded" "submit crowded 1"
expect_equal "$(info '[.lanes[].shared] | unique' rings)" '[true]'
dropped=$(info .status.dropped_records rings)
finish
wait "$follower"
# A writer that is preempted just as it skips a busy slot makes that slot look missed.
surplus=$(($(wc -l <lines) + $(count_missed) + dropped - 160002))
((surplus >= 0 && surplus <= 64)) || fail "the counts are off by $surplus"

# Track events that span slots, and a category that is off for a while.
start
tell "events 14"
follow -n 3
wait_until grep -q '"n":13' lines
tell "events 3"
expect_status 0 utrace disable "$PID" 'g*'
expect_equal "$(<out)" 'category gpu: off'
expect_equal "$(info .categories rings)" '["gpu"]'
tell "events 2"
expect_status 0 utrace enable "$PID" gpu
tell "events 2"
finish
wait "$follower"
expect_equal "$(grep -o '"n":[0-9]*' lines | cut -d: -f2 | xargs)" "11 12 13 14 15 16 19 20"
expect_no_match notices missed

# Lanes that come and go unseen.
start env UTRACE_BUDGET=256K
tell "submit queue 1"
follow
wait_until has_tick queue 0
paused "threads queue 200"
wait_until grep -Eq 'may have missed records of [0-9]+ lanes' notices
finish
wait "$follower"

# A closed pipe ends it, though the process is idle.
start
tell "submit queue 12" "submit dma 1"
timeout 60 utrace tail -n 2 "$PID" | head -n 2 >out
expect_match out "^20[0-9-]+ [0-9:.]+ $PID queue tick: n=11 twice=22 thrice=33$"
expect_match out " dma tick: n=0 "

kill_puppet
expect_status 0 utrace tail --format json -n 100 --object queue "$PID"
expect_equal "$(json_ticks <out)" "$(seq -s ' ' 0 11)"
expect_status 0 utrace tail -n 0 "$PID"
expect_empty out
printf 'version: 1\nstructs:\n  tick:\n    fields:\n      - {name: number, type: uint64, count: 3, show: hex}\n' >tick.yaml
expect_status 0 utrace tail -n 2 --schema tick.yaml "$PID"
expect_match out 'queue tick: number=\[0xb, 0x16, 0x21\]'

expect_status 1 utrace tail 2147483647
expect_match err 'Looked in'
for words in "" "1 2" "-n x 1" "--format csv 1"; do
    # shellcheck disable=SC2086
    expect_status 2 utrace tail $words
done
