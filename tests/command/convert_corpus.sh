#!/bin/bash
# `utrace convert` on files that others wrote, and its text in Perfetto's trace processor.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need_shared
synthetic=$UTRACE_TEST_SHARED/corpus/synthetic-htrace
smartperf=$UTRACE_TEST_SHARED/corpus/smartperf

# The expected texts lack the space that Perfetto needs after a long pid.
with_space() {
    sed 's/-4194303(/-4194303 (/' "$1"
}
expect_status 0 utrace convert --plain -i "$synthetic/all-events.htrace" -o -
expect_empty err
diff out <(with_space "$synthetic/all-events.txt")
expect_status 0 utrace convert --plain -g -f -i "$synthetic/all-events.htrace" -o -
diff out <(with_space "$synthetic/all-events.g-f.txt")

# The kernel's style changes the bodies of 19 of these 384 kinds.
utrace convert -g -f -i "$synthetic/all-events.htrace" -o styled
expect_equal "$(diff out styled | grep -c '^>')" 19

expect_status 0 utrace convert -i "$smartperf/Mmap.htrace" -o -
expect_equal "$(wc -l <out) $(wc -l <err)" "11 1"
expect_match err 'warning: .*no ftrace events'
expect_status 0 utrace info "$smartperf/Mmap.htrace"
expect_empty err
expect_match out 'length +486547$'
expect_match out 'records +1043$'
expect_match out 'SHA-256 +matches'
expect_match out '^ +nativehook'

expect_status 0 utrace info "$smartperf/pbreader_ffrt.htrace"
expect_equal "$(wc -l <err)" 1
expect_match err 'warning: .*digest does not match'
expect_match out 'length +14330$'
expect_match out 'records +72$'
expect_match out 'duration +10\.000113296 s'
expect_match out 'ffrt-profiler 1\.02: 71 records'

# Real text from a kernel goes through a merge unchanged.
real_text=$smartperf/ut_bytrace_input_full.txt
expect_status 0 utrace convert -g -f -i "$real_text" -i "$smartperf/Mmap.htrace" -o -
diff <(grep -v '^#' out) <(grep -v '^#' "$real_text" | tr -d '\r')

need node npm python3
PYTHONPATH=$UTRACE_SRC/tests/support python3 -B - >scheduler.htrace <<'EOF'
import sys
from htrace import *

def switch(ms, previous, state, following):
    return event(ms * 10**6, SCHED_SWITCH, numbered(*previous, 120, state, *following, 110), previous[1], previous[0])

idle, worker, helper = ("swapper/1", 0), ("npu_worker", 4194303), ("helper", 77)
origin = {"pid": 4194303, "comm": "npu_worker", "tgid": 70}
sys.stdout.buffer.write(trace([stats(0, [0, 0]), batch(1, [
    switch(500, idle, 0, worker),
    mark(501 * 10**6, "B|70|submit\n", **origin),
    mark(502 * 10**6, "C|70|depth|3\n", **origin),
    event(503 * 10**6, CPU_FREQUENCY, numbered(1800000, 1), **origin),
    mark(504 * 10**6, "E|70\n", **origin),
    switch(505, worker, 2, helper),
    switch(512, helper, 256, idle),
])]))
EOF
expect_status 0 utrace convert -g -f -i scheduler.htrace -o scheduler.txt
expect_status 0 "$UTRACE_TEST_SHARED/tools/perfetto-query" scheduler.txt \
    "select cpu, ts, dur, tid, name, end_state, priority from sched join thread using (utid) where tid > 0" \
    "select ts, dur, s.name, tid, pid from slice s join thread_track t on track_id = t.id
         join thread using (utid) join process using (upid)" \
    "select name, value from counter join counter_track t on track_id = t.id order by ts" \
    "select count(*) as faults from stats where value > 0 and severity != 'info'"
diff <(grep . out | tr '\t' ' ') - <<'EOF'
cpu ts dur tid name end_state priority
1 500000000 5000000 4194303 npu_worker D 110
1 505000000 7000000 77 helper R+ 110
ts dur name tid pid
501000000 3000000 submit 4194303 70
name value
depth 3
cpufreq 1800000
faults
0
EOF
