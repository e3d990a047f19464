#!/bin/bash
# How fast, and in how much memory, `utrace convert` writes ftrace text.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

[[ -x $UTRACE_BUILD/tests/bench/decode_input ]] || exit 0
python3 -B "$UTRACE_SRC/tests/bench/htrace_generate.py" events.htrace 2000000
UTRACE_DIR=$WORK/records UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" 2

# ratio INDEX
ratio() {
    echo "$(calculate "${BEST[$1]} / ${BEST[0]}") ($(calculate "2 / ${BEST[$1]}" 1) million/s)"
}

echo "utrace convert to ftrace text, over the time of decoding as many nine-field records to text, on one core"
race 5 "utrace decode records" "utrace convert -g -f events.htrace -o -" "utrace convert --plain events.htrace -o -" \
    "utrace convert -g records -o -"
figure "hiprofiler events, in the kernel's style" "$(ratio 1)" "at most 2"
figure "hiprofiler events, --plain" "$(ratio 2)" "at most 2"
figure "nine-field records of a dump" "$(ratio 3)"
figure "peak memory, two million events or records" \
    "$(peak_mib utrace convert -g -f events.htrace -o -), $(peak_mib utrace convert -g records -o -) MiB" "under 64 MiB"
