# shellcheck shell=bash
# Sourced after common.sh: runs MPI jobs under the adapter, on shared memory and loopback, with all files in $WORK.
# `make check-mpich` sets UTRACE_TEST_MPICH to the folder of its own adapter and programs.
need jq
asan=detect_leaks=0:verify_asan_link_order=0
if [[ ${UTRACE_TEST_MPICH:-} ]]; then
    adapter=$UTRACE_TEST_MPICH/libutrace-mpi.so programs=$UTRACE_TEST_MPICH
    export UCX_TLS=self,posix UCX_POSIX_DIR=$WORK UCX_LOG_LEVEL=error HWLOC_COMPONENTS=-gl,-opencl
    launch=(mpiexec.mpich -launcher fork -iface lo -genv ASAN_OPTIONS "$asan")
    preload=(-genv LD_PRELOAD "$adapter")
else
    # shellcheck source=tests/support/mpi.sh
    . "$UTRACE_SRC/tests/support/mpi.sh"
    export OMPI_MCA_osc=sm,pt2pt OMPI_MCA_osc_sm_backing_directory=$WORK OMPI_MCA_sharedfp=lockedfile
    export OMPI_MCA_coll=$OMPI_MCA_coll,inter
    adapter=$UTRACE_BUILD/.libs/libutrace-mpi.so programs=$UTRACE_BUILD/tests/programs
    launch=(mpirun --oversubscribe --bind-to none -x "ASAN_OPTIONS=$asan")
    preload=(-x "LD_PRELOAD=$adapter")
fi

# run_job RANKS PROGRAM ARGUMENT...
run_job() {
    "${launch[@]}" "${preload[@]}" -np "$1" nice "$programs/$2" "${@:3}"
}

# Each rank prints "rank R pid P".
pid_of() {
    awk -v rank="$1" '$1 == "rank" && $2 == rank { print $4 }' job.out
}

kill_job() {
    [[ ${launcher:-} ]] || return 0
    awk '$1 == "rank" { print $4 }' job.out | xargs -r kill -KILL 2>/dev/null || true
    wait "$launcher" || true
    launcher=
}
trap 'kill_job; clean_up' EXIT

all_began() {
    [[ $(grep -c '^rank' job.out) == "$1" ]]
}

# start_job RANKS PROGRAM ARGUMENT...
start_job() {
    rm -rf "$UTRACE_RING_DIR"
    : >job.out
    run_job "$@" >job.out 2>job.err &
    launcher=$!
    wait_until all_began "$1"
}

# has_settled WAITING: whether so many ranks wait, and the rings have had nothing new but polls for a while.
# Leaves their dumps in the folder `hang`.
has_settled() {
    local before=${state:-}
    sleep 0.15
    rm -rf hang
    utrace dump -o hang "$UTRACE_RING_DIR"/*.ring >/dev/null
    state=$(utrace decode hang 2>/dev/null | grep -v phase=polling | cut -d ' ' -f 3- | sort | cksum)
    [[ $state == "$before" && $(utrace diagnose --pending --format json hang |
        jq -s 'map(select(any(.pending[]; .state != "posted")).ranks) | flatten | length') == "$1" ]]
}

# settle WAITING: waits for that, and ends the job.
settle() {
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        has_settled "$1" && kill_job && return
    done
    utrace diagnose --pending hang >&2
    fail "the job did not settle with $1 ranks waiting: $(head -c 2000 job.err)"
}

# diagnosis FILTER [PATH]: jq on the list of all verdicts.
diagnosis() {
    utrace diagnose --format json "${2:-hang}" | jq -sc "$1"
}

suspects() {
    diagnosis '[.[].suspects[].rank] | unique'
}
