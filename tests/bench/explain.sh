#!/bin/bash
# `utrace explain` on dumps with default lanes, symbols and source lines included.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

time_explain() {
    expect_status 0 utrace explain "$1"
    expect_match out "$2"
    race 5 "utrace explain $1"
    figure "$1: $(utrace decode "$1" | wc -l) records" "$(calculate "${BEST[0]}" 3) s" 'under 0.2 s'
}

echo "Explaining a dump, on one core"
for bug in use-after-free:'^Use after free' stale-buffer:'^Use after free' lost-completion:^Lost \
    stack-overflow:'^Stack overflow'; do
    { UTRACE_DIR=${bug%%:*} "$UTRACE_BUILD/samples/accelerator/accelerator" "${bug%%:*}" || true; } >/dev/null 2>&1
    time_explain "${bug%%:*}" "${bug#*:}"
done
{ UTRACE_DIR=32-busy-threads UTRACE_CRASH=1 WITH_SPANS=1 "$UTRACE_BUILD/tests/programs/explain_host" busy || true; } >/dev/null 2>&1
time_explain 32-busy-threads '^Use after free'
