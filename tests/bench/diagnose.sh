#!/bin/bash
# `utrace diagnose` against `utrace decode` on the dumps of a large job. A mismatch makes it read them twice.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "Diagnosing 10,000 ranks of 2,000 records each, in 1,259 groups, on one core"
for verdict in behind mismatch; do
    mkdir "$verdict"
    "$UTRACE_BUILD/tests/bench/diagnose_input" "$verdict" "$verdict"
    expect_status 0 utrace diagnose "$verdict"
    expect_equal "$(grep '^suspect' out | cut -d ' ' -f 3)" 4711
    expect_match out ": $verdict at"
    if [[ $verdict == behind ]]; then
        race 1 "utrace decode $verdict 2>&1"
        decode=${BEST[0]}
        figure 'decode' "$(calculate "$decode") s"
    fi
    race 3 "utrace diagnose $verdict"
    figure "$verdict: diagnose" "$(calculate "${BEST[0]}") s"
    figure "$verdict: diagnose against decode" "$(calculate "${BEST[0]} / $decode")" '1 or less'
    figure "$verdict: peak memory" "$(peak_mib utrace diagnose "$verdict") MiB" 'under 256 MiB'
    rm -r "$verdict"
done
