#!/bin/bash
# `utrace decode` against babeltrace2 on the same records, and its memory and time at ten times the size.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

make_input() {
    UTRACE_DIR=$WORK/$1 UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" "$2"
    expect_equal "$(utrace decode "$1" | wc -l)" "${2}000000"
}

make_ctf() {
    mkdir ctf
    barectf generate --metadata-dir ctf "$UTRACE_SRC/tests/bench/peers/barectf.yaml"
    $CC -O2 -w -I. -I"$UTRACE_SRC" -I"$UTRACE_SRC/include" "$UTRACE_SRC/tests/bench/peers/decode_ctf.c" \
        barectf.c -o decode_ctf
    ./decode_ctf
    expect_equal "$(babeltrace2 ctf | wc -l)" 1000000
}

# per_record SECONDS [MILLIONS]
per_record() {
    echo "$(calculate "$1 * 1000 / ${2:-1}" 0) ns/record"
}

echo "Decoding a million nine-field records in 32 lanes, on one core"
make_input one 1
commands=('utrace decode one' 'utrace decode --format json one' 'utrace decode --format csv one'
    'utrace decode --call-site one' "utrace decode --where 'status < 0 and opcode == 3' one")
if command -v barectf >/dev/null && command -v babeltrace2 >/dev/null; then
    make_ctf
    commands+=('babeltrace2 ctf')
fi
race 5 "${commands[@]}"
figure 'text' "$(per_record "${BEST[0]}")"
figure 'JSON' "$(per_record "${BEST[1]}")"
figure 'CSV' "$(per_record "${BEST[2]}")"
figure 'text with --call-site' "$(per_record "${BEST[3]}")"
figure '--where that takes 1 in 800' "$(per_record "${BEST[4]}")"
if ((${#BEST[@]} > 5)); then
    figure 'babeltrace2' "$(per_record "${BEST[5]}")"
    figure 'text against babeltrace2' "$(calculate "${BEST[5]} / ${BEST[0]}" 1)x" '15x or more'
    figure 'JSON against babeltrace2' "$(calculate "${BEST[5]} / ${BEST[1]}" 1)x" '10x or more'
else
    figure 'babeltrace2' 'skipped: it or barectf is not installed'
fi

make_input ten 10
if [[ -n ${UTRACE_BENCH_BASELINE:-} ]]; then
    # The last of each three has two cores.
    for format in text json; do
        decoding="decode --format $format ten"
        race 3 "$UTRACE_BENCH_BASELINE/bin/utrace $decoding" "utrace $decoding" "taskset -c 0,1 utrace $decoding"
        figure "$format against release 0.1.0, on one core" "$(calculate "${BEST[0]} / ${BEST[1]}")x" '1.6x or more'
        figure "$format against release 0.1.0, on two cores" "$(calculate "${BEST[0]} / ${BEST[2]}")x" '2.5x or more'
    done
fi
race 3 'utrace decode ten'
figure 'text, ten million records' "$(per_record "${BEST[0]}" 10)" 'as for one million'
figure 'peak memory, one million records' "$(peak_mib utrace decode one) MiB"
figure 'peak memory, ten million records' "$(peak_mib utrace decode ten) MiB" 'under 64 MiB'
