# shellcheck shell=bash
# Sourced by each command test. Puts the built `utrace` on PATH and enters an empty folder, $WORK, which holds
# the test's own dump and ring folders and is removed at the end, along with the test's background jobs.
set -euo pipefail

export PATH="$UTRACE_BUILD:$PATH" LC_ALL=C.UTF-8 TZ=UTC
WORK=$(mktemp -d)
export UTRACE_DIR="$WORK/dumps" UTRACE_RING_DIR="$WORK/rings"
unset UTRACE_BUDGET UTRACE_CRASH UTRACE_ENABLE UTRACE_KEEP UTRACE_IDENTITY UTRACE_LOG RANK WORLD_SIZE

clean_up() {
    jobs -p | xargs -r kill -KILL 2>/dev/null || true
    cd / && rm -rf "$WORK"
}
trap clean_up EXIT
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$WORK"

fail() {
    echo "FAILED at ${BASH_SOURCE[-1]}:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# leave_out REASON: is false, for `if CONDITION || leave_out REASON`. The test goes on, and ends as skipped.
leave_out() {
    echo "skipped: $*" >&2
    false
}

# have PROGRAM: for an `if` around the cases that need it.
have() {
    command -v "$1" >/dev/null || leave_out "$1 is not installed"
}

can_strace() {
    ! sanitized || leave_out "sanitizers change what this test observes" || return
    have strace && { strace true 2>/dev/null || leave_out "strace cannot attach here"; }
}

# need PROGRAM...: skips the test when one is not installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

need_shared() {
    [[ -d ${UTRACE_TEST_SHARED:-} ]] || skip "UTRACE_TEST_SHARED does not name the folder of real files"
}

sanitized() {
    [[ $CFLAGS == *-fsanitize=* ]]
}

# expect_status STATUS COMMAND...: leaves the command's output in the files `out` and `err`.
expect_status() {
    local expected=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [[ $status == "$expected" ]] || fail "'$*' exited with $status, not $expected: $(head -c 2000 err)"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# expect_match FILE REGEX
expect_match() {
    grep -Eq -- "$2" "$1" || fail "no '$2' in $1: $(head -c 2000 "$1")"
}

expect_no_match() {
    ! grep -Eq -- "$2" "$1" || fail "unexpected '$2' in $1: $(grep -E -m3 -- "$2" "$1")"
}

expect_empty() {
    [[ ! -s $1 ]] || fail "$1 is not empty: $(head -c 2000 "$1")"
}

# wait_until COMMAND...: polls for up to a minute.
wait_until() {
    local tries
    for ((tries = 0; tries < 3000; tries++)); do
        "$@" && return
        sleep 0.02
    done
    fail "gave up waiting for: $*"
}
