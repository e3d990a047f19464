#!/bin/bash
# Rings in real core files, written by the kernel where core_pattern allows it, and by gdb.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

! sanitized || skip "a core would hold the sanitizer's shadow memory"
export UTRACE_BUDGET=4M

# Both leave the core of the newest puppet in taken/core, and the puppet dead.
core_by_kernel() {
    echo crash >&"$ORDERS"
    wait "$JOB" 2>/dev/null || true
    mv "${pattern%%%*}"* taken/core
}

core_by_gdb() {
    gdb -nx -batch -iex 'set debuginfod enabled off' -p "$PID" -ex 'gcore taken/core' >gdb.log 2>&1
    kill_puppet
}

takers=()
pattern=$(</proc/sys/kernel/core_pattern)
if { [[ $pattern == core* && $pattern != */* ]] && ulimit -c unlimited 2>/dev/null; } ||
    leave_out "the kernel does not write cores to the current folder"; then
    takers+=(core_by_kernel)
fi
start
if have gdb && { gdb -nx -batch -p "$PID" -ex 'info inferiors' 2>&1 | grep -q "process $PID" ||
    leave_out "gdb cannot attach here"; }; then
    takers+=(core_by_gdb)
fi
finish
((${#takers[@]} > 0)) || skip "neither the kernel nor gdb can write a core here"
echo "cores from: ${takers[*]}"

if [[ ${takers[-1]} == core_by_gdb ]]; then
    start
    tell "submit queue 5"
    gdb -nx -batch -iex 'set debuginfod enabled off' -p "$PID" -ex 'gcore early' >gdb.log 2>&1
    expect_status 0 utrace decode early
    expect_empty err
    sleep 0.05
    tell "submit queue 1"
    gzip -1k early
    for core in early early.gz; do
        expect_status 0 utrace decode "$core"
        expect_match err 'warning: .*\.ring: the records are not in the core, .* has been written since'
    done
    finish
fi

for take_core in "${takers[@]}"; do
    rm -rf taken rings moved
    mkdir taken moved

    # The core names the ring file, which is looked for in three places.
    start
    tell "submit queue 5"
    "$take_core"
    expect_ticks 0 4 taken/core
    ring=$(ring_of "$PID")
    mv "$ring" moved
    expect_status 1 utrace decode taken/core
    expect_match err "not in the core but in the ring file $ring .*Copy that file.*coredump_filter"
    UTRACE_RING_DIR=moved expect_ticks 0 4 taken/core
    mv moved/* taken
    expect_ticks 0 4 taken/core
    expect_ticks 0 4 taken
    rm taken/*

    # The core holds the ring, in many segments. The last way is the filter that the messages advise.
    for way in memfd anonymous deleted filter; do
        case $way in
        memfd) start env UTRACE_RING_DIR=/dev/null/nowhere ;;
        anonymous) start prlimit --fsize=4096: ;;
        *) start ;;
        esac
        tell "submit queue 3" "threads queue 4"
        if [[ $way == anonymous ]]; then
            expect_status 1 utrace dump "$PID"
            expect_match err 'no ring that can be reached from outside'
            prlimit --pid "$PID" --fsize=unlimited:
        fi
        [[ $way != deleted ]] || rm rings/*
        [[ $way != filter ]] || echo 0x3b >"/proc/$PID/coredump_filter"
        "$take_core"
        rm -f rings/*
        expect_ticks 0 6 taken/core
        expect_equal "$(info '[.reason, .pid]' taken/core)" "[\"core\",$PID]"
    done
    expect_ticks 0 6 - <taken/core

    # Cut within the ring's last lane, and before the ring.
    offset=$(LC_ALL=C grep -aob $'\x89UTRING$' taken/core | awk -F: '$1 % 8 == 0 { print $1 }' | xargs)
    for start in $offset; do
        [[ $(od -An -tu4 -j $((start + 8)) -N4 taken/core) -ne 2 ]] || break
    done
    last_lane=$(LC_ALL=C grep -aob queue taken/core | awk -F: -v from="$start" -v span=$((1 << 20)) \
        '$1 > from && $1 < from + span && ($1 - from) % 1024 == 16 { last = $1 - 16 } END { print last }')
    head -c $((last_lane + 300)) taken/core >short
    expect_status 3 utrace decode --format json short
    expect_match <(json_ticks <out) '^0 1 2 3 4 5$'
    for size in 20 100 "$start"; do
        head -c "$size" taken/core >short
        expect_status 1 utrace decode short
        expect_match err '^utrace: short: .*(core file|ring file)'
    done

    # The file lacks the lanes that were made when its folder was full, and the core has them.
    if { can_unshare && ((EUID == 0)); } || leave_out "needs root and mount namespaces"; then
        mkdir -p small
        # shellcheck disable=SC2016
        start unshare --mount sh -c 'mount -t tmpfs -o size=1m none small && UTRACE_RING_DIR=$PWD/small exec "$0"'
        tell "submit early 2"
        cat /dev/zero >"/proc/$PID/root$WORK/small/filler" 2>/dev/null || true
        tell "submit late 3"
        cp "/proc/$PID/root$WORK/small"/*.ring taken
        "$take_core"
        expect_status 0 utrace decode --format json taken/core
        expect_equal "$(json_ticks <out)" "0 1 0 1 2"
    fi

    start
    "$take_core"
    expect_status 1 utrace decode taken/core
    expect_match err "holds no ring and names no ring file.*utrace ps"
done
