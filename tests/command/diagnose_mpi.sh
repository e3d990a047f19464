#!/bin/bash
# Real MPI jobs hang; they are dumped from outside, and diagnosed.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/mpi_jobs.sh
. "$UTRACE_SRC/tests/support/mpi_jobs.sh"

# hang FAULT RANK WAITING: leaves the diagnosis in `out`.
hang() {
    start_job 6 mpi_job "$1" "$2"
    settle "$3"
    expect_status 0 utrace diagnose hang
    expect_empty err
    expect_match out '6 of 6 ranks read'
    expect_no_match out 'inferred|deadlock'
}

# line_of TEXT: the place of that call in the program, as a regular expression.
line_of() {
    echo "mpi_job\.c:$(grep -nF "$1" "$UTRACE_SRC/tests/programs/mpi_job.c" | cut -d : -f 1)"
}

hang skip 4 6
expect_match out '^Cause: rank 4 .* disagrees with ranks 3,5 '
expect_equal "$(diagnosis '[.[].suspects[] | [.rank, .pid, .reason]] | unique')" "[[4,$(pid_of 4),\"mismatch\"]]"
expect_match out 'camp +ranks 3,5: call=allreduce '
expect_match out 'camp +rank 4: call=bcast '
expect_match out "^  call site .*$(line_of 'MPI_Bcast(large') in "

# The ranks are MPI's, whatever the launcher inherited.
RANK=0 WORLD_SIZE=1 hang stop 5 5
expect_match out 'because +rank 5 .* never issued operation 6 .* ranks 3-4 wait'
expect_equal "$(suspects)" '[5]'
expect_match out "^suspect rank 5 \(host .*, pid $(pid_of 5)\): alive but stopped"
expect_match out "Rank [23] is at .*($(line_of 'MPI_SUM, row')|$(line_of 'MPI_MAX, column')) in run_round"

# Its receive is still posted, which is no excuse.
hang silent 2 5
expect_match out 'rank 2 .* never issued the send of message [0-9]+ with tag 0 from rank 2 to rank 3'
expect_equal "$(suspects)" '[2]'
expect_match out "^  last call .*$(line_of 'MPI_Irecv(&from_left') in "
utrace diagnose --pending --rank 2 hang >out
expect_equal "$(wc -l <out)" 2
expect_match out '^  posted +receive of message [0-9]+ with tag 0 from rank 1 to rank 2 '

hang uneven 0 6
expect_match out 'rank 0 sends 0 to rank 1, which expects 8, in operation'
expect_equal "$(diagnosis 'map(.sizes // empty)')" '[[{"sender":0,"receiver":1,"sent":0,"expected":8}]]'

# Rank 1 waits for a window's lock, which rank 0 holds. What it waits for is not recorded, and it is not blamed.
hang lock 1 6
expect_equal "$(suspects)" '[]'
expect_equal "$(diagnosis '.[0] | [.verdict, .in_unrecorded_call]')" '["undecided",[1]]'
expect_match out "^Note: rank 1 may be waiting in a call whose partners are not recorded; rank 1 is at .*mpi_job"

# A rank that takes longer over each round is found, though all finish.
rm -rf "$UTRACE_RING_DIR"
UTRACE_KEEP=always run_job 4 mpi_job slow 3 >job.out
expect_equal "$(diagnosis 'map(.verdict) | unique' "$UTRACE_RING_DIR")" '["healthy"]'
expect_equal "$(utrace diagnose --stragglers --format json "$UTRACE_RING_DIR" | jq -s '.[0].rank')" 3
