#!/bin/bash
# What a track event costs, and how fast traces are exported for Perfetto.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "Track events through the shared library, and their multiple of the floor"
"$UTRACE_BUILD/tests/bench/timeline_emit"

UTRACE_DIR=$WORK/few "$UTRACE_BUILD/tests/bench/timeline_emit" 3
UTRACE_DIR=$WORK/many "$UTRACE_BUILD/tests/bench/timeline_emit" 30
UTRACE_DIR=$WORK/structs UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" 1
expect_equal "$(utrace decode many | wc -l)" 1800000

echo
echo "Export to Perfetto's format, over the time of decoding the same records to text, on one core"
export=(utrace convert --to perfetto -o -)
race 5 "${export[*]} many" "utrace decode many" "${export[*]} structs" "utrace decode structs"
figure 'slices, counters and flows' "$(calculate "${BEST[0]} / ${BEST[1]}") ($(calculate "1.8 / ${BEST[0]}" 1) million/s)" 'at most 2'
figure 'nine-field struct records' "$(calculate "${BEST[2]} / ${BEST[3]}") ($(calculate "1 / ${BEST[2]}" 1) million/s)" 'at most 2'
figure 'peak memory for 0.18 and 1.8 million events' "$(peak_mib "${export[@]}" few), $(peak_mib "${export[@]}" many) MiB"
