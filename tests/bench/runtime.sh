#!/bin/bash
# Submits against the floor, LTTng-UST and barectf; then reports and memory.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

sources=$UTRACE_SRC/tests/bench/peers
peers=()

# build_peer NAME ARGUMENT...
build_peer() {
    $CC -O2 -w -fPIC -shared -fno-semantic-interposition -Wl,-Bsymbolic-functions -D_GNU_SOURCE -I. -I"$UTRACE_SRC" \
        -I"$UTRACE_SRC/include" "$sources/submit_$1.c" "${@:2}" -o "$1.so"
    peers+=("$WORK/$1.so")
}

start_lttng() {
    export LTTNG_HOME=$WORK
    # Root has one daemon for the whole machine. If that runs already, ours ends at once and we use it.
    lttng-sessiond --no-kernel --quiet &
    daemon=$!
    wait_until lttng --no-sessiond --quiet list 2>/dev/null
    lttng --quiet create "utrace-bench-$$" --snapshot --output "$WORK/lttng"
    lttng --quiet enable-event --userspace utrace_bench:task
    lttng --quiet start
}

stop_lttng() {
    lttng --quiet destroy "utrace-bench-$$"
    kill "$daemon" 2>/dev/null || true
    wait "$daemon" || true
}

daemon=
if command -v lttng-sessiond >/dev/null && pkg-config --exists 'lttng-ust >= 2.13'; then
    build_peer lttng -llttng-ust
    start_lttng
else
    figure LTTng-UST 'skipped: 2.13 or later is not installed'
fi
if command -v barectf >/dev/null; then
    barectf generate "$sources/barectf.yaml"
    build_peer barectf barectf.c
else
    figure barectf 'skipped: it is not installed'
fi

status=0
"$UTRACE_BUILD/tests/bench/submit" "${peers[@]}" || status=$?
if [[ $daemon ]]; then stop_lttng; fi
((status == 0)) || exit "$status"
"$UTRACE_BUILD/tests/bench/submit" --first

# instructions FUNCTION: for each record, with all that it calls.
instructions() {
    local records=2000000
    valgrind -q --tool=callgrind --toggle-collect="$1" --callgrind-out-file=counts "$UTRACE_BUILD/tests/bench/submit" \
        --count $records
    calculate "$(awk '/^totals:/ { print $2 }' counts) / $records" 1
}
if command -v valgrind >/dev/null; then
    figure '  instructions of UtraceSubmit, by callgrind' "$(instructions UtraceSubmit)"
    figure '  of UtraceSubmitMany, for each of 16' "$(instructions UtraceSubmitMany)"
else
    figure '  instructions' 'skipped: valgrind is not installed'
fi
"$UTRACE_BUILD/tests/bench/dump"
