#!/bin/bash
# A real Open MPI job of 8 ranks hangs; it is dumped from outside, and diagnosed.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need mpirun python3
[[ $(mpirun --version) == *"Open MPI) 4"* ]] || skip "the options below are those of Open MPI 4"

# Shared memory and loopback only, with all files in $WORK. hwloc would look for X displays.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=-gl,-opencl
export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_osc=sm OMPI_MCA_coll=basic,libnbc,self,tuned OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_orte_tmpdir_base=$WORK OMPI_MCA_btl_vader_backing_directory=$WORK
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
job=(mpirun -np 8 --oversubscribe --bind-to none -x "LD_PRELOAD=$UTRACE_BUILD/.libs/libutrace-mpi.so"
    -x ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 "$UTRACE_BUILD/tests/programs/mpi_job")

# suspects PATH...: all suspects, as "RANK:PID".
suspects() {
    utrace diagnose --format json "$@" | python3 -c 'import json, sys
print(*sorted({"%d:%d" % (s["rank"], s["pid"]) for line in sys.stdin for s in json.loads(line)["suspects"]}))'
}

pid_of() {
    awk -v rank="$1" '$2 == rank { print $4 }' job.out
}

kill_job() {
    [[ ${launcher:-} ]] || return 0
    awk '{ print $4 }' job.out | xargs -r kill -KILL 2>/dev/null || true
    wait "$launcher" || true
    launcher=
}
trap 'kill_job; clean_up' EXIT

all_began() {
    [[ $(wc -l <job.out) == 8 ]]
}

# start NAME FAULT RANK
start() {
    export UTRACE_RING_DIR=$WORK/rings-$1
    : >job.out
    "${job[@]}" "$2" "$3" >job.out 2>job.err &
    launcher=$!
    wait_until all_began
}

# hangs_with REGEX: whether the live rings have stopped changing, with that headline.
hangs_with() {
    local before=${state:-}
    state=$(utrace decode "$UTRACE_RING_DIR" | cksum)
    [[ $state == "$before" ]] && utrace dump --all -o - | utrace diagnose - >live &&
        head -n 1 live | grep -Eq "$1"
}

# finish NAME: leaves the dumps in the folder NAME and their diagnosis in `out`.
finish() {
    mpirun --pernode utrace dump --all -o "$1" >/dev/null
    kill_job
    expect_status 0 utrace diagnose "$1"
    expect_empty err
    expect_match out '8 of 8 ranks read'
    expect_no_match out 'inferred'
    head -n 1 out
}

UTRACE_KEEP=always "${job[@]}" none 0 >healthy.out
expect_status 0 utrace diagnose "$UTRACE_RING_DIR"
expect_equal "$(grep -c ': healthy, ranks' out)" 7
expect_match out '^group 0x0 "world": healthy, ranks 0-7$'
expect_match out '"Comm_split": healthy, ranks 2,6$'

start skip skip 5
wait_until hangs_with 'rank 5 .* disagrees with ranks 4,6-7 '
finish skip
expect_equal "$(suspects skip)" "5:$(pid_of 5)"
expect_match out 'camp +ranks 4,6-7: call=allreduce '
expect_match out 'camp +rank 5: call=bcast '

start root root 0
wait_until hangs_with 'rank 0 .* disagrees with ranks 1-3 '
finish root
expect_equal "$(suspects root)" "0:$(pid_of 0)"
expect_match out 'camp +rank 0: call=bcast .* root=1 '

start stop stop 6
wait_until hangs_with 'rank 6 .* never issued operation 6 .* ranks 4-5,7 wait'
finish stop
expect_equal "$(suspects stop)" "6:$(pid_of 6)"
expect_match out "^suspect rank 6 \(host .*, pid $(pid_of 6)\): alive but stopped"

# Its receive is still posted, which is no excuse.
start silent silent 2
wait_until hangs_with 'rank 2 .* never issued the send of message 4 from rank 2 to rank 3'
finish silent
expect_equal "$(suspects silent)" "2:$(pid_of 2)"

# Stopped from outside, nearly always in the middle of a collective.
start spin spin 0
kill -STOP "$(pid_of 3)"
wait_until hangs_with 'rank 3 \(host'
finish spin
expect_match out "rank 3 \(host .*, pid $(pid_of 3)\)"
[[ $(suspects spin) =~ ^(3:[0-9]+)?$ ]] || fail "blamed $(suspects spin)"

# All in one folder: the newest job counts.
expect_status 0 utrace diagnose skip root stop
expect_equal "$(suspects skip root stop 2>/dev/null)" "$(suspects stop)"
expect_equal "$(grep -c 'left out job' err)" 2
