# shellcheck shell=bash
# common.sh, and helpers that drive tests/programs/puppet. A test that sets ISOLATE=1 first sees no process
# and no /dev/shm but its own, and is skipped where namespaces are refused.

# in_namespaces OPTION... COMMAND...: as the root of new namespaces, which end with the command.
in_namespaces() {
    local user=()
    ((EUID == 0)) || user=(--map-root-user)
    exec unshare "${user[@]}" --mount --kill-child "$@"
}

can_unshare() {
    (in_namespaces --pid --mount-proc mount -t tmpfs none /dev/shm) 2>/dev/null
}

if [[ ${ISOLATE:-} && $$ != 1 ]] && can_unshare; then
    in_namespaces --pid --mount-proc bash "$0"
fi

# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need jq

if [[ ${ISOLATE:-} ]]; then
    [[ $$ == 1 ]] || skip "cannot make pid and mount namespaces"
    mount -t tmpfs none /dev/shm
fi

PUPPET=$UTRACE_BUILD/tests/programs/puppet

# start [WRAPPER...]: starts a puppet, for `tell`. PID is its pid as it sees it, and JOB that of the wrapper.
# shellcheck disable=SC2120
start() {
    rm -f orders answers
    mkfifo orders answers
    "$@" "$PUPPET" <orders >answers &
    JOB=$!
    exec {ORDERS}>orders {ANSWERS}<answers
    tell ping
}

# tell ORDER...: returns when the newest puppet has obeyed.
tell() {
    local order
    for order; do
        echo "$order" >&"$ORDERS"
        read -r -t 120 -u "$ANSWERS" PID || fail "the puppet did not obey '$order'"
    done
}

# finish [STATUS]: the newest puppet, which must have come to no harm, exits.
# shellcheck disable=SC2120
finish() {
    local status=0
    echo "exit ${1:-0}" >&"$ORDERS"
    wait "$JOB" || status=$?
    expect_equal "$status" "${1:-0}"
}

kill_puppet() {
    kill -KILL "$PID"
    wait "$JOB" 2>/dev/null || true
}

# has_state PID LETTER
has_state() {
    grep -q "^State:.$2" "/proc/$1/status"
}

# ring_of PID
ring_of() {
    echo "$UTRACE_RING_DIR"/*-"$1"-????????????????.ring
}

# ticks PATH...: the numbers of the records, on one line. A torn record fails.
ticks() {
    utrace decode --format json "$@" | json_ticks
}

json_ticks() {
    jq -rs 'map(.fields | if .twice == 2 * .n and .thrice == 3 * .n then .n else error("torn: \(.)") end) | join(" ")'
}

# expect_ticks FIRST LAST PATH...
expect_ticks() {
    expect_equal "$(ticks "${@:3}")" "$(seq -s ' ' "$1" "$2")"
}

# info FILTER PATH...
info() {
    utrace info --format json "${@:2}" | jq -rc "$1"
}

# ps_of PID FILTER. Other users of the machine may have damaged rings, so the status of ps is not looked at.
ps_of() {
    { utrace ps --format json 2>/dev/null || true; } |
        jq -rc "select(.pid == $1 and (.foreign | not)) | $2"
}

# overwrite FILE OFFSET BYTES: with the escapes of printf.
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
