#!/bin/bash
# The statically linked command works alone in an empty root, as in a container without a C library.
# shellcheck source=tests/support/live.sh
. "$UTRACE_SRC/tests/support/live.sh"

static=$UTRACE_BUILD/utrace-static
[[ -x $static ]] || skip "run 'make utrace-static' first"
need readelf
readelf -ld "$static" >out
expect_no_match out 'INTERP|NEEDED'

start
tell "submit queue 3"
"$static" dump -o - "$PID" | "$static" decode - >out
expect_equal "$(grep -c 'queue tick: n=' out)" 3

if can_unshare || leave_out "cannot make pid and mount namespaces"; then
    cp "$static" utrace
    (UTRACE_RING_DIR=/rings in_namespaces chroot . /utrace dump --all -o -) >stream
    expect_ticks 0 2 stream
fi
finish
