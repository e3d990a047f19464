# shellcheck shell=bash
# Sourced by each benchmark script: the command tests' set-up, with rings on tmpfs, and helpers for timing.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

UTRACE_RING_DIR=$(mktemp -d /dev/shm/utrace-bench.XXXXXX)
trap 'rm -rf "$UTRACE_RING_DIR"; clean_up' EXIT

# race ROUNDS COMMAND...: runs the shell commands in turn, ROUNDS times, on one core with stdout discarded,
# and leaves each one's best time in seconds in the array BEST.
race() {
    local rounds=$1 round index start elapsed best_us=()
    shift
    local commands=("$@")
    for ((round = 0; round < rounds; round++)); do
        for index in "${!commands[@]}"; do
            start=${EPOCHREALTIME/./}
            taskset -c 0 sh -c "${commands[index]}" >/dev/null
            elapsed=$((${EPOCHREALTIME/./} - start))
            if ((round == 0 || elapsed < best_us[index])); then best_us[index]=$elapsed; fi
        done
    done
    BEST=()
    for elapsed in "${best_us[@]}"; do BEST+=("$(calculate "$elapsed / 1e6" 4)"); done
}

# peak_mib COMMAND...: prints the command's peak resident memory.
peak_mib() {
    /usr/bin/time -f %M -o peak "$@" >/dev/null
    calculate "$(tail -n 1 peak) / 1024" 1
}

# calculate EXPRESSION [DECIMALS]
calculate() {
    awk "BEGIN { printf \"%.${2:-2}f\", $1 }"
}

# figure LABEL VALUE [TARGET]
figure() {
    printf '%-58s %-22s %s\n' "$1" "$2" "${3:+target: $3}"
}
