#!/bin/bash
# Dumping races with start-ups, exits, and a ring file that shrinks or changes. `make stress` raises the counts.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

rounds=$((${UTRACE_TEST_STRESS:-0} ? 1000 : 30))

sockets_of() {
    find "/proc/$1/fd" -lname 'socket:*' -printf '%l\n' 2>/dev/null | sort -u
}

dump_target() {
    utrace dump -o - "$target" >>stream 2>err && return
    expect_match err 'has no ring|no process|just been removed|cannot examine'
    return 1
}

# Each target is dumped, again and again, from before its ring exists until it has gone.
mkfifo hold
for ((round = 0; round < rounds; round++)); do
    "$PUPPET" "submit queue 20000" "threads queue 20" <hold >/dev/null 2>>target-errors &
    target=$!
    exec {holder}>hold
    until dump_target; do kill -0 "$target"; done
    expect_equal "$(comm -13 <(sockets_of $$) <(sockets_of "$target"))" ""
    echo "threads queue 20" >&"$holder"
    exec {holder}>&-
    while dump_target; do :; done
    wait "$target" || fail "the target exited with $?"
done
expect_empty target-errors
expect_equal "$(ls -A rings)" ""
expect_status 0 utrace info --format json stream
expect_equal "$(jq .ring_id out | sort -u | wc -l)" "$rounds"
utrace decode stream | awk -F '[ =]' '$(NF - 2) != 2 * $(NF - 4) || $NF != 3 * $(NF - 4) { print; exit 1 }'

# The ring shrinks while the dump waits for a full pipe.
expect_status 1 "$PUPPET" "create big 60000" "submit big 60000" "exit 1"
ring=$(echo rings/*.ring)
cp --sparse=always "$ring" intact
mkfifo pipe
utrace dump -o - "$ring" >pipe 2>err &
dumper=$!
{
    dd bs=64 count=1 status=none
    truncate -s 300K "$ring"
    cat
} <pipe >short
status=0
wait "$dumper" || status=$?
expect_equal "$status" 3
expect_match err 'shrank while it was read'
{ utrace decode --format json short 2>/dev/null || true; } | tail -n 1 | json_ticks >out
expect_match out '^59999$'

# Seeded noise is written over the ring while the commands read it. They may refuse it, but never crash or hang.
rm "$ring"
expect_status 1 "$PUPPET" "create queue 16" "submit queue 100" "threads queue 3" "group all" "exit 1"
ring=$(echo rings/*.ring)
cp --sparse=always "$ring" intact
RANDOM=1
mapfile -t words < <(head -c 1M intact | od -Ad -w4 -tx4 | awk 'NF == 2 && $2 != "00000000" { print $1 + 0 }')
for ((round = 0; round < rounds / 2; round++)); do
    cp --sparse=always intact "$ring"
    edits=()
    for _ in {1..6}; do edits+=("$((words[RANDOM % ${#words[@]}] + RANDOM % 4)) $((RANDOM % 256))"); done
    for edit in "${edits[@]}"; do overwrite "$ring" "${edit% *}" "\\0$(printf %o "${edit#* }")"; done &
    for command in "dump -o -" tail info; do
        status=0
        # shellcheck disable=SC2086
        timeout 60 utrace $command "$ring" >out 2>err || status=$?
        [[ $status == [013] ]] || fail "round $round: $command exited with $status: $(<err)"
        expect_no_match err 'Sanitizer|runtime error'
        wait
    done
done
