#!/bin/bash
# `utrace convert` from dumps and ring files to ftrace text, alone and merged with a kernel's trace.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

# record SCENE: leaves dumps in the folder SCENE, the ring file in SCENE-ring, and the pid in $pid.
record() {
    UTRACE_DIR=$WORK/$1 UTRACE_RING_DIR=$WORK/$1-ring expect_status 1 "$UTRACE_BUILD/tests/programs/convert_records" "$1"
    pid=$(cat out)
}

bodies() {
    sed -E "/^#/d; s/^.* [0-9]+\.[0-9]{6}: //; s/\|$pid(\||$)/|PID\1/" "$1"
}

counts() {
    awk 'NR == 3 { print $3 }' "$1"
}

times_of() {
    grep -Eo ' [0-9]+\.[0-9]{6}: ' "$1" | tr -d ' :'
}

boot_time() {
    cut -d ' ' -f 1 /proc/uptime
}

before=$(boot_time)
record story
after=$(boot_time)
story_pid=$pid
expect_status 0 utrace convert -g -f -i story -o story.txt
expect_empty err
expect_empty out
diff <(bodies story.txt) - <<'EOF'
tracing_mark_write: S|PID|on device|1
tracing_mark_write: F|PID|on device|1
track_event: type=end track=thread
tracing_mark_write: B|PID|submit|all
launch: id=7 flags=0x10 kernel="ge\nmm"
plain_log: two\nlines
tracing_mark_write: S|PID|copy\x7cin|2
tracing_mark_write: S|PID|copy\x7cin|3
tracing_mark_write: F|PID|copy\x7cin|2
tracing_mark_write: F|PID|copy\x7cin|3
tracing_mark_write: I|PID|doorbell
tracing_mark_write: N|PID|dma|irq
tracing_mark_write: C|PID|credits|-3
tracing_mark_write: C|PID|load|1|0.75
track_event: type=counter track=load value=nan
tracing_mark_write: C|PID|rx/depth|1
tracing_mark_write: C|PID|tx/depth|2
tracing_mark_write: S|PID|boost|4
tracing_mark_write: F|PID|boost|4
tracing_mark_write: S|PID|low|5
tracing_mark_write: F|PID|low|5
tracing_mark_write: E|PID
tracing_mark_write: B|PID|hung
EOF
expect_equal "$(counts story.txt)" 22/22
expect_match story.txt "^      npu_worker-$pid +\( *$pid\) \[000\] \.\.\.\. [0-9.]+: launch: "
launch_time=$(grep launch: story.txt | times_of -)
awk "BEGIN { exit !($before <= $launch_time && $launch_time <= $after + 0.01) }" ||
    fail "$launch_time is not between $before and $after on the boot clock"

# A ring file, a pipe, and the same records twice, all give that text.
utrace convert -i story-ring/* -o ring.txt
diff <(bodies story.txt) <(bodies ring.txt)
expect_match ring.txt '\(-----\)'
utrace convert -i - -o - < <(cat story/*) | diff - <(utrace convert -i story/* -o -)
utrace convert -i - -o - < <(cat story-ring/*) | bodies - | diff - <(bodies story.txt)
utrace convert -i story story-ring -o - | bodies - | diff - <(bodies story.txt)

# The monotonic clock is behind by the time for which the machine was suspended.
need python3
suspended=$(python3 -c 'import time; print(time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())')
mono_time=$(utrace convert --clock mono -i story -o - | grep launch: | times_of -)
awk "BEGIN { exit !(($launch_time - $mono_time - $suspended) ^ 2 < 0.01) }" || fail "--clock mono gave $mono_time"

printf 'version: 1\nstructs: {launch: {fields: [{name: number, type: uint32}]}}\n' >schema.yaml
utrace convert --schema schema.yaml -i story -o schema.txt
expect_match schema.txt ' launch: number=7$'

# No output lands on a recording, even one that only a folder leads to.
dump=$(echo story/*)
cp "$dump" saved
for format in ftrace perfetto; do
    expect_status 1 utrace convert --to "$format" -i story -o "$dump"
    expect_match err 'would overwrite a recording'
    cmp "$dump" saved
done

record wrap
expect_status 0 utrace convert --stats -i wrap -o wrap.txt
kept=$(grep -c launch: wrap.txt)
expect_equal "$(counts wrap.txt)" "$kept/10000"
expect_equal "$(bodies wrap.txt | tail -n 1)" 'launch: id=10000 flags=0x0 kernel=""'
expect_match out "^ *$pid +$pid +queue +$kept +10000 +$((10000 - kept))$"

record gap
utrace convert -i gap -o gap.txt
diff <(bodies gap.txt | uniq) - <<'EOF'
tracing_mark_write: B|PID|first
tracing_mark_write: S|PID|first async|1
tracing_mark_write: E|PID
tracing_mark_write: F|PID|first async|1
tracing_mark_write: I|PID|filler
track_event: type=end track=thread
EOF

# Whatever is damaged, the start included, the header counts the lines that follow.
cat story/* wrap/* >two
for offset in 0 $(($(stat -c %s two) - 600)); do
    cp two damaged
    printf 'damage' | dd of=damaged bs=1 seek="$offset" conv=notrunc status=none
    expect_status 3 utrace convert -i damaged -o -
    expect_match out ' launch: '
    expect_equal "$(counts out | cut -d / -f 1)" "$(grep -v '^#' out | grep -vc 'F|[0-9]*|boost')"
done

: >empty.utrace
expect_status 3 utrace convert -i story/* empty.utrace -o -
expect_match err 'empty.utrace: it is empty'
expect_equal "$(counts out)" 22/22

record stamps
utrace convert -i stamps -o stamps.txt
diff <(sed -En 's/.* ([0-9.]+): .*\|/\1 /p' stamps.txt) <(seq 200000 | awk '{ printf "0.%06d %d\n", $1, $1 % 100 }')

# A kernel's trace in which the recording thread runs for the length of the story.
pid=$story_pid
PYTHONPATH=$UTRACE_SRC/tests/support python3 -B - "$pid" "$launch_time" >kernel.htrace <<'EOF'
import sys, time
from htrace import *

pid, launch = int(sys.argv[1]), int(sys.argv[2].replace(".", "")) * 1000
clocks = (time.clock_gettime_ns(time.CLOCK_BOOTTIME), time.time_ns(), 0, 0, 0, 0)
sys.stdout.buffer.write(trace([stats(0, [0, 0]), batch(1, [
    event(launch - 10**9, SCHED_SWITCH, numbered("swapper/1", 0, 120, 0, "npu_worker", pid, 120), 0),
    event(launch + 999, SCHED_WAKEUP, numbered("helper", 1, 120), pid, "npu_worker"),
    event(launch + 60 * 10**9, SCHED_SWITCH, numbered("npu_worker", pid, 120, 2, "swapper/1", 0, 120), pid, "npu worker"),
])], clocks=clocks))
EOF
expect_status 0 utrace convert -g -i story -i kernel.htrace -o both.txt
expect_empty err
expect_equal "$(counts both.txt)" 25/25
times_of both.txt | sort -c -n
expect_equal "$(grep -Eo ' (sched_[a-z]+|launch):' both.txt | xargs)" "sched_switch: launch: sched_wakeup: sched_switch:"

need_shared
need node npm
# The text has microseconds, which Perfetto reads through a double: its nanoseconds can be one short.
expect_status 0 "$UTRACE_TEST_SHARED/tools/perfetto-query" both.txt \
    "select found.name, dur = -1 as open, thread_name, pid = $pid as ours from (select s.*, thread.name as thread_name,
         coalesce(thread.upid, p.upid) as upid from slice s left join thread_track t on track_id = t.id
         left join thread using (utid) left join process_track p on track_id = p.id) found join process using (upid)
         order by found.name" \
    "select (dur + 500) / 1000 as microseconds from slice where name = 'on device'" \
    "select name, value from counter join process_counter_track t on track_id = t.id order by name" \
    "select cpu, end_state, count(*) as slices from sched join thread using (utid) join thread_track t using (utid)
         join slice s on track_id = t.id and s.ts between sched.ts and sched.ts + sched.dur where tid = $pid" \
    "select count(*) as faults from stats where value > 0 and severity != 'info'"
diff <(grep . out | tr '\t' ' ') - <<'EOF'
name open thread_name ours
boost 0 NULL 1
copy\x7cin 0 NULL 1
copy\x7cin 0 NULL 1
doorbell 0 npu_worker 1
hung 1 npu_worker 1
irq 0 NULL 1
low 0 NULL 1
on device 0 NULL 1
submit|all 0 npu_worker 1
microseconds
2000
name value
credits -3
load 1
rx/depth 1
tx/depth 2
cpu end_state slices
1 D 3
faults
0
EOF
