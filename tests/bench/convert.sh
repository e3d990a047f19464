#!/bin/bash
# How fast, and in how much memory, `utrace convert` writes ftrace text.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

generate() {
    python3 -B "$UTRACE_SRC/tests/bench/htrace_generate.py" "$@"
}

rate() {
    echo "$(calculate "$1 / $2 / 1e6") million/s"
}

echo "utrace convert to ftrace text, on one core"
generate small.htrace 2000000
race 5 "utrace convert -g -f -i small.htrace -o -" "utrace convert --plain -i small.htrace -o -"
figure "hiprofiler events, in the kernel's style" "$(rate 2000000 "${BEST[0]}")" "3 million/s"
figure "hiprofiler events, --plain" "$(rate 2000000 "${BEST[1]}")" "3 million/s"
generate large.htrace 10000000
figure "peak memory, ten million hiprofiler events" "$(peak_mib utrace convert -g -f -i large.htrace -o -) MiB" \
    "under 64 MiB"
rm large.htrace

[[ -x $UTRACE_BUILD/tests/bench/decode_input ]] || exit 0
UTRACE_DIR=$WORK/one UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" 1
race 5 "utrace convert -g -i one -o -" "utrace decode one"
figure "nine-field records of a dump" "$(rate 1000000 "${BEST[0]}")" "3 million/s, or half of the next"
figure "the same through utrace decode" "$(rate 1000000 "${BEST[1]}")"
UTRACE_DIR=$WORK/ten UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" 10
figure "peak memory, ten million records" "$(peak_mib utrace convert -g -i ten -o -) MiB" "under 64 MiB"
