#!/bin/bash
# An unchanged Open MPI job under `utrace run`: healthy, hung, killed, and watched by several runs at once.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/mpi.sh
. "$UTRACE_SRC/tests/support/mpi.sh"
need jq

export UTRACE_ADAPTER_PATH=$UTRACE_BUILD/.libs ASAN_OPTIONS=detect_leaks=0
launch=(mpirun -np 4 --oversubscribe --bind-to none)
program=$UTRACE_BUILD/tests/programs/mpi_job

kill_job() {
    [[ ${job:-} ]] || return 0
    awk '{ print $4 }' pids | xargs -r kill -KILL 2>/dev/null || true
    wait "$job" || true
    job=
}
trap 'kill_job; clean_up' EXIT

suspects() {
    utrace diagnose --format json "$1" | jq -rs '[.[].suspects[].rank] | unique | join(" ")'
}

expect_status 0 utrace run -o healthy --hang-after 60 -- "${launch[@]}" "$program" none 0
expect_empty err
expect_equal "$(find . -name '*.ring' -o -name '*.utrace' -o -name healthy -o -name 'run-*')" ""

# Rank 2 falls silent. The verdict comes while the job hangs, and again when that rank is killed.
utrace run -o silent --hang-after 1 -- "${launch[@]}" "$program" silent 2 >pids 2>said &
job=$!
wait_until grep -qi 'rank 2' said
kill -KILL "$(awk '$2 == 2 { print $4 }' pids)"
status=0
wait "$job" || status=$?
expect_equal "$status" 137
expect_match <(sed '1,/exited with status 137/d' said | grep -i -m1 'rank') '[Rr]ank 2'
expect_equal "$(suspects silent)" 2

# Rank 2 is killed inside a collective. mpirun waits a second, and then ends the others, which leaves no trace either.
OMPI_MCA_odls_base_sigkill_timeout=1 expect_status 137 utrace run -o killed -- "${launch[@]}" "$program" killed 2
expect_match err 'rank 2 .* died in operation'
expect_equal "$(suspects killed)" 2

# Each rank stands for a node, with a run of its own. The silent one has nothing open, and dumps all the same.
"${launch[@]}" utrace run -o nodes --hang-after 1 -- "$program" silent 2 >pids 2>said &
job=$!
has_all_ranks() {
    [[ -d nodes && $(utrace info --format json nodes 2>/dev/null | jq -s '[.[].rank] | unique | length') == 4 ]]
}
wait_until has_all_ranks
wait_until grep -q 'the dumps are in' said
expect_no_match said '^suspect rank [013]'
expect_equal "$(suspects nodes)" 2
