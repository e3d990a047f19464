#!/bin/bash
# The MPI adapter on a program that makes calls of every family, and in processes that it must leave alone.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/mpi_jobs.sh
. "$UTRACE_SRC/tests/support/mpi_jobs.sh"
need nm readelf

exports() {
    nm -D --defined-only "$1" | sed -n 's/.* T \(utrace_\)\?MPI_//p' | sort
}
diff <(exports "$adapter") <(exports "${adapter%.so}-recorder.so")
readelf -d "$adapter" >out
expect_no_match out 'NEEDED.*(mpi|utrace)'

for threads in single multiple; do
    rm -rf "$UTRACE_RING_DIR"
    UTRACE_KEEP=always run_job 4 mpi_tour $threads
    expect_status 0 utrace diagnose "$UTRACE_RING_DIR"
    expect_empty err
    expect_no_match out 'inferred|Note'
    expect_equal "$(diagnosis 'map(.verdict) | unique' "$UTRACE_RING_DIR")" '["healthy"]'
    expect_equal "$(utrace diagnose --pending "$UTRACE_RING_DIR")" 'ranks 0-3: nothing'
    for name in Comm_dup Comm_dup_with_info Comm_idup Comm_split_type Intercomm_create Intercomm_merge Cart_create \
        Graph_create Dist_graph_create Dist_graph_create_adjacent Win_allocate File_open; do
        expect_match out "\"$name\": healthy, ranks 0-3$"
    done
    expect_match out '"Comm_split": healthy, ranks 1,3$'
    expect_match out '"Cart_sub": healthy, ranks 2-3$'
    expect_match out '"Comm_create": healthy, ranks 0-2$'
    expect_match out '"Comm_create_group": healthy, ranks 0-2$'
    [[ ! ${UTRACE_TEST_MPICH:-} ]] || expect_match out '"Comm_create_from_group": healthy, ranks 0-2$'
    [[ ! ${UTRACE_TEST_MPICH:-} ]] || expect_match out '"persistent collective": healthy, ranks 0-3$'

    # Every member of a group has the same collectives, and both ends have the same messages under the same numbers.
    utrace decode --format json --where 'phase == finished' --object mpi "$UTRACE_RING_DIR" >finished
    expect_equal "$(jq -sc 'map(select(.struct == "collective")) | group_by(.fields.comm) |
        map(group_by(.rank) | map(map([.fields.seq, .fields.call]) | sort) | unique | length) | unique' finished)" '[1]'
    expect_equal "$(jq -sc 'map(select(.struct == "message" and .fields.peer >= 0 and .fields.tag >= 0) |
        .rank as $rank | .fields | {direction, key: ([.comm, .tag, .seq] +
            if .direction == "send" then [$rank, .peer] else [.peer, $rank] end)}) |
        group_by(.key) | map(map(.direction) | sort) | unique' finished)" '[["receive","send"]]'
done
expect_equal "$(utrace decode --format json --where 'phase == failed' "$UTRACE_RING_DIR" | jq -sc 'map(.rank)')" '[]'

# Another MPI, loaded as Python loads its modules, gets its calls and their arguments, and nothing is recorded.
rm -rf "$UTRACE_RING_DIR"
cat >other.c <<'END'
int MPI_Init(int *argc, char ***argv) { return argc || argv; }
int PMPI_Init(int *argc, char ***argv) { return argc || argv; }
int MPI_Sendrecv(long a, int b, int c, int d, int e, long f, int g, int h, int i, int j, int k, long l)
{
    return (int)(a + b + c + d + e + f + g + h + i + j + k + 100 * l);
}
END
cat >module.c <<'END'
int MPI_Init(int *, char ***), MPI_Sendrecv(long, int, int, int, int, long, int, int, int, int, int, long);
int run(void) { return MPI_Init(0, 0) + MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12); }
END
cat >host.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(void) { printf("%d\n", ((int (*)(void))dlsym(dlopen("./module.so", RTLD_NOW), "run"))()); }
END
$CC -shared -fPIC other.c -o libother.so
$CC -shared -fPIC module.c -o module.so "$WORK/libother.so"
# shellcheck disable=SC2086
$CC $CFLAGS $LDFLAGS host.c -o host
ASAN_OPTIONS=$asan LD_PRELOAD=$adapter expect_status 0 ./host
expect_equal "$(<out)" 1266
expect_empty err
[[ ! -e $UTRACE_RING_DIR ]] || fail "a process with another MPI has recorded"

# The real thing: the adapter for the one MPI in a job of the other.
if [[ ${UTRACE_TEST_MPICH:-} ]]; then
    UTRACE_KEEP=always "${launch[@]}" -genv LD_PRELOAD "$UTRACE_BUILD/.libs/libutrace-mpi.so" -np 4 "$programs/mpi_tour" single
    [[ ! -e $UTRACE_RING_DIR ]] || fail "Open MPI's adapter has recorded a job of MPICH"
fi
