#!/bin/bash
# `utrace spans` beside `utrace decode`, and its memory.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

# record FOLDER DUMPS: each dump adds 30,000 spans, 16 of them in flight at a time, on each of four objects.
record() {
    local dump
    {
        printf 'object %d 65535\n' 0 1 2 3
        echo declare kernel launch completion key
        for ((dump = 0; dump < $2; dump++)); do
            printf 'many %d 30000\n' 0 1 2 3
            echo dump
        done
    } | UTRACE_DIR=$WORK/$1 UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/programs/span_script"
}

record few 1
record many 16
echo "utrace spans on $(utrace decode many | wc -l) records, on one core"
race 5 "utrace decode many" "utrace spans many" "utrace spans --by queue many"
figure 'counts and percentiles, over the time of decode' "$(calculate "${BEST[1]} / ${BEST[0]}")" 'at most 1'
figure 'the same with --by' "$(calculate "${BEST[2]} / ${BEST[0]}")"
figure 'peak memory for a sixteenth, and for all' "$(peak_mib utrace spans few), $(peak_mib utrace spans many) MiB" 'the same'
