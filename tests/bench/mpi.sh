#!/bin/bash
# What the MPI adapter adds to a call, and to the start of a process that uses no MPI.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"
# shellcheck source=tests/support/mpi_jobs.sh
. "$UTRACE_SRC/tests/support/mpi_jobs.sh"
trap 'rm -rf "$UTRACE_RING_DIR"; clean_up' EXIT

echo "The MPI adapter: time added to each call of one rank"
for threads in '' MPI_THREAD_MULTIPLE; do
    "${launch[@]}" "${preload[@]}" -np 1 "$UTRACE_BUILD/tests/bench/mpi_calls" ${threads:+"$threads"} >figures
    while read -r added name; do
        figure "$name${threads:+, $threads}" "$added ns" '100 ns or less'
    done <figures
done
# shellcheck disable=SC2016
loop='for i in $(seq 200); do /bin/true; done'
race 5 "$loop" "export LD_PRELOAD=$adapter; $loop"
figure 'preloading it into a process with no MPI' "$(calculate "(${BEST[1]} - ${BEST[0]}) * 1e6 / 200" 0) us"
