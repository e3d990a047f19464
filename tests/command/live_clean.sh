#!/bin/bash
# utrace clean removes a ring file only when its process is dead and its dump is safe.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

leave_ring() {
    expect_status 1 "$PUPPET" "submit queue $1" "exit 1"
}

count_rings() {
    find rings -name '*.ring' | wc -l
}

expect_status 0 utrace clean
expect_empty out

start
tell "submit queue 1" close-all
live=$(ring_of "$PID")
leave_ring 5
UTRACE_RING_DIR=$WORK/other leave_ring 1

expect_status 1 utrace clean -o /dev/null/nowhere
(ulimit -f 0 && utrace clean 2>&1 && echo succeeded) | cat >err || true
expect_match err 'cannot write the dump'
expect_status 2 utrace clean -o -
expect_equal "$(count_rings)" 2

expect_status 0 utrace clean
expect_empty err
expect_equal "$(<out)" "$(echo "$UTRACE_DIR"/*)"
expect_ticks 0 4 dumps
expect_equal "$(info '[.reason, .liveness, .exit_status]' dumps)" '["recovered","dead",1]'
expect_equal "$(echo "$UTRACE_RING_DIR"/*)" "$live"
expect_ticks 0 0 other
finish

if can_strace; then
    leave_ring 1
    strace -y -o calls -e trace=/^rename,fsync,unlink,unlinkat utrace clean -o ordered >out
    expect_match <(xargs <calls) 'fsync.*rename.*utrace.*fsync\([^)]*/ordered>\).*unlink.*\.ring'
fi

# Cleaners that race make one dump of each ring.
for count in {1..8}; do leave_ring "$count"; done
cleaners=()
for _ in {1..4}; do
    utrace clean -o raced >/dev/null &
    cleaners+=($!)
done
for cleaner in "${cleaners[@]}"; do wait "$cleaner"; done
expect_equal "$(info '[.lanes[].kept] | add' raced | sort -n | xargs)" "1 2 3 4 5 6 7 8"
expect_equal "$(count_rings)" 0

# A file that was never finished goes once it is old. One that may hold records never does.
truncate -s 1M rings/young.ring rings/old.ring
leave_ring 1
mv rings/*-*.ring rings/wiped.ring
overwrite rings/wiped.ring 0 '\0\0\0\0\0\0\0\0'
leave_ring 1
mv rings/*-*.ring rings/newer.ring
overwrite rings/newer.ring 8 '\x09'
touch -d '1 hour ago' rings/{old,wiped,newer}.ring
expect_status 1 "$PUPPET" "submit queue 2" "create big 60000" "submit big 60000" "exit 1"
mv rings/*-*.ring rings/cut.ring
truncate -s 1M rings/cut.ring
expect_status 3 utrace clean -o partial
expect_equal "$(cd rings && echo *)" "cut.ring newer.ring wiped.ring young.ring"
expect_match err 'newer.ring: .*newer format.*left in place'
expect_match err 'cut.ring: left in place'
expect_equal "$({ utrace decode --format json --object queue partial 2>/dev/null || true; } | json_ticks)" "0 0 1"
