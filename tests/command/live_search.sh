#!/bin/bash
# What utrace ps and dump --all find, with no other process in sight: containers, and rings gone wrong.
ISOLATE=1
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

for command in ps "dump --all"; do
    # shellcheck disable=SC2086
    expect_status 1 utrace $command
    expect_empty out
    expect_match err "Looked in the ring folder $UTRACE_RING_DIR \(No such file.*through /proc at [0-9]+ process"
done
[[ ! -e dumps ]] || fail "finding nothing made a folder"

# A container with its own pids and /dev/shm, in which one process has died.
container() {
    unset UTRACE_RING_DIR
    # shellcheck disable=SC2016
    in_namespaces --pid --mount-proc sh -c 'mount -t tmpfs none /dev/shm; "$0" "submit old 2" "exit 1"; exec "$0"' "$@"
}
start container
tell "submit queue 3"
expect_equal "$PID" 1
inner=$(utrace ps --format json | jq 'select(.alive) | .pid')
expect_equal "$(awk '/^PPid/ { print $2 }' "/proc/$inner/status")" "$JOB"
expect_equal "$(utrace ps --format json | jq -sc 'map([.alive, .foreign, .own_pid == 1]) | sort')" \
    '[[false,true,false],[true,false,true]]'
expect_ticks 0 2 <(utrace dump -o - "$inner")
expect_status 0 utrace ps
dead=$(sed -n 's/^ *\([0-9]*\)\* *dead (exit 1).*/\1/p' out)
expect_ticks 0 1 <(utrace dump -o - "$dead")
expect_status 0 utrace disable "$inner" queue
tell "submit queue 1"
expect_status 0 utrace dump --all -o all
expect_equal "$(info '[.lanes[].kept] | add' all | sort | xargs)" "2 3"
finish

# Two containers share a ring folder, and the command runs in a third: it sees their rings, but no process.
pod() { in_namespaces --pid --mount-proc "$@"; }
start pod
tell "submit queue 1"
jobs=("$JOB")
start pod
tell "submit queue 2"
(pod utrace ps --format json) >out
expect_equal "$(jq -sc 'map([.pid, .foreign, .alive])' out)" '[[1,true,true],[1,true,true]]'
(pod utrace dump -o shared 1) >out
expect_equal "$(info '[.lanes[].kept] | add' shared | sort | xargs)" "1 2"
(pod utrace disable 1 queue) 2>err && fail "an ambiguous pid was switched"
expect_match err 'alive in several pid namespaces'
(pod utrace clean)
expect_equal "$(find rings -name '*.ring' | wc -l)" 2
kill -KILL "${jobs[@]}" "$JOB"
none_alive() { [[ $(utrace ps --format json | jq -s 'any(.alive)') == false ]]; }
wait_until none_alive
rm -r rings

# A dead process's ring is found beside that of a live one.
UTRACE_RING_DIR=$WORK/job expect_status 1 "$PUPPET" "submit queue 1" "exit 1"
start env UTRACE_RING_DIR="$WORK/job"
tell "submit queue 1"
expect_equal "$(utrace ps --format json | jq -sc 'map(.state) | sort')" '["alive","dead"]'
finish

# /proc/PID/maps does not answer while a thread hangs with the process's mmap lock. A FIFO stands in for that.
start env UTRACE_RING_DIR=/dev/null/nowhere
tell "submit queue 4"
mkfifo silent
mount --bind silent "/proc/$PID/maps"
expect_status 0 timeout 60 utrace dump "$PID"
expect_ticks 0 3 "$(<out)"
umount "/proc/$PID/maps"
finish

# The ring folder fills up, and later lanes are in a memfd.
mkdir small
mount -t tmpfs -o size=2m none small
start env UTRACE_RING_DIR="$WORK/small"
tell "submit early 1"
cat /dev/zero >small/filler 2>/dev/null || true
tell "submit late 1000"
expect_status 0 utrace dump "$PID"
expect_equal "$(info '[.lanes[] | select(.kept > 0) | [.object, .kept, .survives_kill]]' "$(<out)")" \
    '[["early",1,true],["late",1000,false]]'
kill_puppet
UTRACE_RING_DIR=$WORK/small expect_status 3 utrace clean -o spilled
expect_match err 'ring folder was full'
expect_equal "$(ls small)" filler
umount small

# The default folder is used only if it is no symlink.
expect_status 1 "$PUPPET" "submit queue 1" "exit 1"
ln -s "$WORK/rings" "/dev/shm/utrace-$EUID"
expect_status 1 env -u UTRACE_RING_DIR utrace ps
expect_match err 'not used: it is a symlink'
expect_status 1 env -u UTRACE_RING_DIR utrace clean

# What is no ring neither hangs the command nor hides the rings. A file without its magic is still being made.
mkfifo rings/fifo.ring
mkdir rings/folder.ring
ln -s /dev/zero rings/link.ring
: >rings/empty.ring
truncate -s 1M rings/unfinished.ring
expect_status 0 utrace ps
expect_equal "$(wc -l <out)" 2
echo 'some other program' >$'rings/h\e-77-0123456789abcdef.ring'
expect_status 3 utrace ps
expect_equal "$(wc -l <out)" 2
expect_match err 'h\\x1b-77-0123456789abcdef.ring: not a ring file'
expect_status 3 utrace dump --all
expect_ticks 0 0 "$(<out)"

# A ring whose identity is damaged takes its pid from its own name, and never from its folder's.
mkdir folder-5
for name in host-77-0123456789abcdef.ring my-copy.ring; do
    cp "$UTRACE_SRC/tests/formats/ring-2.ring" "folder-5/$name"
    chmod u+w "folder-5/$name"
    printf 'oops' | dd of="folder-5/$name" bs=1 seek=40 conv=notrunc status=none
done
expect_equal "$(UTRACE_RING_DIR=$WORK/folder-5 utrace ps --format json | jq -sc 'map(select(.alive | not).pid) | sort')" '[0,77]'
