#!/bin/bash
# How the cost of reading a job grows with its ranks. UTRACE_BENCH_RANKS is the larger of the two sizes.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"

large=${UTRACE_BENCH_RANKS:-100000}
small=$((large / 10))
echo "Reading $small and $large ranks, eight to a host, of 200 nine-field records each, on one thread"
if ! has_stranger; then
    figure 'CPU time' "skipped: Python's lz4 and xxhash modules are not installed"
    exit
fi
RANK=0 "$UTRACE_BUILD/tests/bench/many_lanes_input" 1 200
run_python "$UTRACE_SRC/tests/bench/many_ranks_input.py" dumps/*.utrace "$large" job
mkdir part
mv job/0 part

# measure COMMAND...: prints the CPU seconds and the peak MiB.
measure() {
    /usr/bin/time -f '%U %S %M' -o used "$@" >/dev/null 2>err
    awk '{ printf "%.2f %.0f\n", $1 + $2, $3 / 1024 }' used
}

expect_equal "$(utrace decode part 2>/dev/null | wc -l)" $((small * 200))
for command in decode report "convert -o -" "convert --to perfetto -o -"; do
    read -ra words <<<"$command --threads 1"
    read -r few _ < <(measure utrace "${words[@]}" part)
    read -r many peak < <(measure utrace "${words[@]}" part job)
    figure "${command% -o -}: $few s and $many s of CPU" "$(calculate "$many / $few" 1) times" 'at most 13 times'
    figure "${command% -o -}: peak memory" "$peak MiB" 'under 512 MiB'
done
