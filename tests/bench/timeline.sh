#!/bin/bash
# What a track event costs, and how fast traces are exported for Perfetto.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "Track events through the shared library, and their multiple of the floor"
"$UTRACE_BUILD/tests/bench/timeline_emit"

UTRACE_DIR=$WORK/few "$UTRACE_BUILD/tests/bench/timeline_emit" 10
UTRACE_DIR=$WORK/many "$UTRACE_BUILD/tests/bench/timeline_emit" 100
UTRACE_DIR=$WORK/structs UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" 1
expect_equal "$(utrace decode many | wc -l)" 6000000

echo
echo "Export to Perfetto's format, on one core"
export=(utrace convert --to perfetto -o - -i)
race 3 "${export[*]} many" "${export[*]} structs"
figure '6 million slices, counters and flows' "$(calculate "6 / ${BEST[0]}" 1) million/s" '2 million/s'
figure 'a million nine-field struct records' "$(calculate "1 / ${BEST[1]}" 1) million/s" '2 million/s'
figure 'peak memory for 0.6 and 6 million events' "$(peak_mib "${export[@]}" few), $(peak_mib "${export[@]}" many) MiB"
