#!/bin/bash
# utrace ps and dump on processes in every state, and on rings in every place.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

# expect_dump LAST STATE LIVENESS: of the newest puppet.
expect_dump() {
    expect_equal "$(ps_of "$PID" .state)" "$2"
    expect_status 0 utrace dump "$PID"
    expect_empty err
    expect_ticks 0 "$1" "$(<out)"
    expect_equal "$(info '[.pid, .reason, .liveness]' "$(<out)")" "[$PID,\"outside\",\"$3\"]"
}

start env RANK=5
tell "submit queue 10"
expect_dump 9 alive alive
expect_equal "$(stat -c %a dumps "$(<out)" | xargs)" "700 600"
expect_equal "$(info '.dump_id[:8]' "$(<out)" | grep -cFf - out)" 1
ring=$(ring_of "$PID")
expect_equal "$(ps_of "$PID" '[.rank, .alive, .storage, .path, .size]')" \
    "[5,true,\"file\",\"$ring\",$(du -B1 "$ring" | cut -f1)]"
utrace ps >out 2>err || true
expect_match out '^ *PID +STATE +(JOB +)?RANK +SIZE +AGE +COMMAND +RING$'
expect_match out "^ *$PID +alive +(- +)?5 +[0-9.]+[KM] +[0-9.m]+s +puppet +$ring$"

if can_strace; then
    strace -f -o calls -e trace=ptrace,kill,tkill,tgkill,process_vm_readv,socket utrace dump "$PID" >out
    expect_no_match calls '[a-z]\('
fi

kill -STOP "$PID"
wait_until has_state "$PID" T
expect_dump 9 stopped alive
expect_equal "$(info .reason_name "$(<out)")" stopped
kill -CONT "$PID"
tell "submit queue 1" deadlock
expect_dump 10 alive alive
kill_puppet
expect_dump 10 dead dead
first=$PID

start
tell "submit queue 3" hang-in-exit
expect_match <(ps_of "$PID" .state) '^(alive|exiting)$'
expect_status 0 utrace dump "$PID"
expect_ticks 0 2 "$(<out)"
kill_puppet

start
tell "submit queue 3"
finish 7
expect_equal "$(ps_of "$PID" '[.alive, .exit_status]')" '[false,7]'

# Several at once go down a pipe, and one that is missing does not cost the others.
expect_equal "$(utrace dump -o - "$first" "$PID" | info .pid - | sort -n | xargs)" \
    "$(printf '%s\n' "$first" "$PID" | sort -n | xargs)"
expect_status 1 utrace dump -o "new/folder/" 2147483647 "$PID"
expect_match err "no process 2147483647.*Looked in the ring folder $UTRACE_RING_DIR.*/proc"
expect_ticks 0 2 new/folder
expect_status 1 utrace dump $$
expect_match err "process $$ has no ring"

# Another folder, and then the ring deleted.
start env UTRACE_RING_DIR="$WORK/else where"
tell "submit queue 4"
expect_dump 3 alive alive
rm "else where"/*.ring
tell "submit queue 1"
expect_dump 4 alive alive
expect_equal "$(ps_of "$PID" .storage)" deleted
finish

# A memfd, also once the main thread has gone, and by the id of a thread.
start env UTRACE_RING_DIR=/dev/null/nowhere
tell "submit queue 2"
expect_dump 1 alive alive
expect_equal "$(ps_of "$PID" .storage)" memfd
tell end-main-thread
wait_until has_state "$PID" Z
expect_dump 1 alive alive
thread=$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf %f)
expect_ticks 0 1 <(utrace dump -o - "$thread")
kill_puppet

# The host has closed our descriptors.
start env UTRACE_RING_DIR="$WORK/closed"
tell "submit queue 2" close-all
expect_dump 1 alive alive
finish

# A writer that laps its lane every few microseconds.
start
tell "create hot 16" "spin hot"
has_lapped() { (($(info '[.lanes[].overwritten] | add' "$(ring_of "$PID")") > 0)); }
wait_until has_lapped
for _ in {1..10}; do
    utrace dump -o - "$PID" >lapped
    read -ra numbers <<<"$(ticks lapped)"
    ((${#numbers[@]} > 0)) || fail "a lapping writer yielded no records"
    expect_ticks "${numbers[0]}" "${numbers[-1]}" lapped
done
kill_puppet

# Nowhere to write: an error, and no stump of a dump.
expect_status 1 utrace dump -o /dev/null/nowhere "$PID"
expect_match err '/dev/null/nowhere: cannot use it as the dump folder'
(ulimit -f 0 && utrace dump -o small "$PID" 2>&1 && echo succeeded) | cat >err || true
expect_match err 'cannot write the dump of process .*File too large'
expect_equal "$(ls -A small)" ""
utrace dump -o - "$PID" >/dev/full 2>err && fail "writing to a full device succeeded"
expect_match err 'stdout: cannot write'

for words in "" "--all 1" "0" "12x" "99999999999" "-o" "--frob 1"; do
    # shellcheck disable=SC2086
    expect_status 2 utrace dump $words
done
expect_status 2 utrace ps extra
expect_status 1 utrace dump ./missing.ring
expect_match err 'missing.ring: No such file'

# The job tells two runs apart, and --alive leaves the dead one's rings out.
export UTRACE_RING_DIR=$WORK/two-jobs
UTRACE_IDENTITY=job=old,attempt=2 expect_status 1 "$UTRACE_BUILD/tests/programs/puppet" "create queue 4" "exit 1"
start env UTRACE_IDENTITY=job=new
tell "submit queue 1"
expect_equal "$(ps_of "$PID" '[.job, .attempt]')" '["new",null]'
utrace ps >out 2>err || true
expect_match out '^ *PID +STATE +JOB +RANK '
expect_match out ' dead \(exit 1\) +old/2 '
expect_status 0 utrace dump --alive -o alive "$UTRACE_RING_DIR"/*.ring
expect_equal "$(info .pid alive)" "$PID"
kill_puppet
expect_status 1 utrace dump --alive "$UTRACE_RING_DIR"/*.ring
expect_match err 'found no ring of a live process'
