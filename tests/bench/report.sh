#!/bin/bash
# `utrace report` against `perf report`, on recordings of 200,000 samples; and its memory at ten times that.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "utrace report against perf report --stdio --no-children, on one core"
export HOME=$WORK # perf keeps a cache there.
if ! perf record -q -g -e cpu-clock -o probe.data true 2>/dev/null; then
    echo "skipped: perf is missing, or may not record here"
    exit
fi
$CC -O1 -g -D_GNU_SOURCE -fno-omit-frame-pointer -pthread "$UTRACE_SRC/tests/programs/report_workload.c" -o workload

samples() {
    utrace report -i "$1" 2>/dev/null | sed -n 's/^Samples Count: //p'
}

# record FILE SAMPLES [OPTION]: the kernel may allow less than the rate asked for, so a short run measures it.
record() {
    perf record -q -e cpu-clock -F 50000 "${@:3}" -o "$1" ./workload 200
    perf record -q -e cpu-clock -F 50000 "${@:3}" -o "$1" ./workload $((200 * $2 / $(samples "$1")))
}

# compare LABEL FILE OPTION
compare() {
    race 7 "utrace report -i $2 $3 2>/dev/null" "perf report -i $2 --stdio --no-children 2>/dev/null"
    figure "$1, $(samples "$2") samples" "$(calculate "${BEST[1]} / ${BEST[0]}" 1) times as fast" "4 times"
    figure "  utrace" "${BEST[0]} s, $(peak_mib utrace report -i "$2" "$3" 2>/dev/null) MiB"
    figure "  perf" "${BEST[1]} s, $(peak_mib perf report -i "$2" --stdio --no-children 2>/dev/null) MiB"
}

record flat.data 200000
record graphs.data 200000 -g
record large.data 2000000 -g
compare "without call graphs" flat.data --sort=comm,dso,func
compare "with call graphs" graphs.data -s
figure "peak memory with call graphs, $(samples large.data) samples" \
    "$(peak_mib utrace report -i large.data -s 2>/dev/null) MiB" "as at 200,000"
