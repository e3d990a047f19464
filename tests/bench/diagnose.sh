#!/bin/bash
# `utrace diagnose` on the dumps of large jobs, against `utrace decode` and the release. A mismatch makes it read
# them twice. The largest job takes 4 GB in TMPDIR.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

# make_job VERDICT RANKS
make_job() {
    rm -rf job
    mkdir job
    "$UTRACE_BUILD/tests/bench/diagnose_input" job "$1" "$2"
}

check_verdict() {
    expect_equal "$(grep '^suspect' out | cut -d ' ' -f 3)" 4711
    expect_match out ": $1 at"
}

echo "Diagnosing 5,000 ranks of 2,000 records each, on one core"
for verdict in behind mismatch; do
    make_job $verdict 5000
    expect_status 0 utrace diagnose job
    check_verdict $verdict
    race 3 "utrace diagnose job" ${UTRACE_BENCH_BASELINE:+"$UTRACE_BENCH_BASELINE/bin/utrace diagnose job"}
    figure "$verdict: for each record" "$(calculate "${BEST[0]} * 100" 1) ns"
    if [[ ${UTRACE_BENCH_BASELINE:-} ]]; then
        figure "$verdict: against the release" "$(calculate "${BEST[0]} / ${BEST[1]}")" '1 or less'
    fi
done
race 1 "utrace diagnose --stragglers job" "utrace decode job 2>&1"
figure '--stragglers: for each record' "$(calculate "${BEST[0]} * 100" 1) ns"
figure 'decode: for each record' "$(calculate "${BEST[1]} * 100" 1) ns"

echo "Diagnosing 100,000 ranks of 2,000 records each, in 12,509 groups"
make_job behind 100000
/usr/bin/time -f '%M %e' -o usage utrace diagnose job >out
check_verdict behind
read -r kib seconds <usage
figure 'peak memory' "$(calculate "$kib / 1024" 1) MiB" 'under 512 MiB'
figure 'time' "$seconds s"
