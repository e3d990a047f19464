#!/bin/bash
# Seeded random MPI programs, in which one rank stalls at a random place. It must be named, and no other.
# UTRACE_TEST_SEEDS lists other seeds.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/mpi_jobs.sh
. "$UTRACE_SRC/tests/support/mpi_jobs.sh"

count=3
[[ ! ${UTRACE_TEST_STRESS:-} ]] || count=200
for seed in ${UTRACE_TEST_SEEDS:-$(seq $count)}; do
    size=$((3 + seed % 3))
    start_job $size mpi_random "$seed"
    wait_until grep -q '^stalled' job.out
    settle $((size - 1))
    verdict=$(diagnosis '[([.[].suspects[].rank] | unique), any(.deadlock or .verdict == "mismatch")]')
    if [[ $verdict != "[[$(sed -n 's/^stalled //p' job.out)],false]" ]]; then
        utrace diagnose hang >&2
        fail "seed $seed: $(grep '^stalled' job.out), but the suspects and whether ranks disagree are $verdict"
    fi
    echo "seed $seed: $(utrace diagnose hang | sed -n 1p)"
done
