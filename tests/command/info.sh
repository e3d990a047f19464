#!/bin/bash
# utrace info: what it says of a dump, in text and JSON, and that it finds damage anywhere.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

start env RANK=3 UTRACE_IDENTITY=$'job=llm,note=a\e[31m"\xff'
tell "create queue 64" "submit queue 1000" "threads dma 1" "destroy dma" "group even" "report queue"
event=$(echo dumps/*.utrace)
expect_equal "$(info '[.pid, .rank, .identity.job, .reason, .reason_name, .reason_tid, .liveness]' "$event")" \
    "[$PID,3,\"llm\",\"event\",\"fault\",$PID,\"alive\"]"
expect_equal "$(info '[.host, .backing, .fault, .exit_status, .damaged]' "$event")" "[\"$(uname -n)\",\"file\",null,null,false]"
expect_equal "$(info .identity.note "$event")" $'a\e[31m"\\xff'
expect_equal "$(info '.layouts[0] | [.name, .size, .fields[1]]' "$event")" '["tick",24,{"name":"twice","type":"uint64"}]'
expect_equal "$(info .groups "$event")" '[{"group":7,"name":"even","size":4,"ranks":[{"first":0,"count":4,"stride":2}]}]'

# The counts and the reach agree with the records.
lane='.lanes[] | select(.object == "queue" and (.shared | not))'
kept=$(info "$lane | .kept" "$event")
((kept >= 64 && kept < 1000)) || fail "kept $kept"
expect_ticks $((1000 - kept)) 999 "$event"
expect_equal "$(info "$lane | [.tid, .written, .overwritten, .torn, .survives_kill]" "$event")" \
    "[$PID,1000,$((1000 - kept)),0,true]"
expect_equal "$(info "$lane | [.oldest_ns, .newest_ns]" "$event")" \
    "$(utrace decode --format json "$event" | jq -sc '[first.time_ns, last.time_ns]')"

if have readelf; then
    program=$(readlink "/proc/$PID/exe")
    expect_equal "$(info ".modules[] | select(.path == \"$program\") | .build_id" "$event")" \
        "$(readelf -n "$program" | sed -n 's/.*Build ID: //p')"
fi

finish 4
expect_equal "$(info '[.reason, .liveness, .exit_status]' rings)" '["ring_file","dead",4]'
expect_equal "$(info '.lanes[] | select(.object == "dma" and .kept == 1) | .object_destroyed' rings)" true

expect_status 0 utrace info dumps rings
expect_empty err
expect_match out "^  reason +event fault, by thread $PID, at 20"
expect_equal "$(sed -n '2p; 4s/ *THREAD.*//p' out)" $'  end       none: the process was alive\n  LANE  OBJECT'
expect_match out '^  modules +[0-9]+, which --modules lists$'
expect_no_match out 'build id'
expect_match out '^  end +exit with status 4$'
expect_match out '^  identity .*rank=3'
expect_match out '^  group +7 even, 4 ranks: 0-6 by 2$'
expect_match out "queue +$PID [a-z-]+ +1000 +$kept +$((1000 - kept)) +0 +[0-9:.]+ +[0-9.]+[num]?s "
expect_match out 'dma +shared .* object destroyed$'
expect_no_match out $'\e'
expect_equal "$(grep -c '^  layout .*tick {n: uint64, twice: uint64, thrice: uint64}$' out)" 1
expect_equal "$(info .reason - <"$event")" event

# Filters choose processes and lanes.
expect_equal "$(utrace info --format json --object dma "$event" rings | jq -sc '[.[].lanes[].object] | unique')" '["dma"]'
expect_equal "$(utrace info --format json --where 'n == 999' rings | jq -c '[.lanes[].written]')" '[1000]'
expect_status 0 utrace info --rank 4 rings
expect_empty out
expect_status 2 utrace info --where 'nothing == 1' rings

# A ring in a memfd, and a fault.
ulimit -c 0
start env UTRACE_RING_DIR=/dev/null/nowhere UTRACE_DIR=crashed UTRACE_CRASH=1
tell "submit queue 1"
echo crash >&"$ORDERS"
wait "$JOB" 2>/dev/null || true
expect_equal "$(info '[.backing, .reason, .fault.signal, .fault.tid, any(.lanes[]; .survives_kill)]' crashed)" \
    "[\"memfd\",\"crash\",6,$PID,false]"
expect_status 0 utrace info crashed
expect_match out "^  end +SIGABRT, .* in thread $PID"
expect_match out 'queue .*would not have survived a kill'

# Damage to the last byte of each block shows, even where another dump repeats the block's records.
expect_status 0 utrace dump -o again rings/*.ring
expect_status 0 utrace dump -o again rings/*.ring
later=$(<out)
mv "$later" intact
ends=$(LC_ALL=C grep -aob $'\x89UTRACE$' intact | cut -d: -f1 | tail -n +2; stat -c %s intact)
(($(wc -l <<<"$ends") >= 4)) || fail "too few blocks: $ends"
for end in $ends; do
    cp intact "$later"
    overwrite "$later" $((end - 2)) '\x5a\xa5'
    expect_status 3 utrace info --format json again
    expect_equal "$(jq -r 'select(.damaged) | .path' out)" "again/${later##*/}"
done

expect_status 1 utrace info missing
expect_match err 'missing'
expect_status 2 utrace info
expect_status 2 utrace info --format xml dumps
