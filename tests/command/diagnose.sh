#!/bin/bash
# `utrace diagnose` on what the real runtime records, with roles from --schema.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need python3

cat >roles.yaml <<'END'
version: 1
structs:
  collective:
    fields:
      - {name: comm, type: char, count: 16, role: group}
      - {name: seq, type: uint32, role: sequence}
      - {name: state, type: uint8, role: phase}
      - {name: root, type: int32, role: match}
END

# job NAME: the ranks that follow leave their ring files in the folder NAME.
job() {
    export UTRACE_RING_DIR=$WORK/$1 WORLD_SIZE=4
}

# ranks "RANK..." ACTION...: leaves the last pid in the file `pid`.
ranks() {
    local rank
    for rank in $1; do
        RANK=$rank "$UTRACE_BUILD/tests/programs/diagnose_rank" "${@:2}" >pid || [[ -s pid ]]
    done
}

# expect_verdicts "GROUP VERDICT SEQUENCE [SUSPECTS] [MISSING]; ..." PATH...: leaves the text in `out`.
expect_verdicts() {
    expect_status "${status_wanted:-0}" utrace diagnose --schema roles.yaml --format json "${@:2}"
    mv out json
    expect_equal "$(python3 -c 'import json
print("; ".join("%s %s %s %s %s" % (g["group"], g["verdict"], g["sequence"], [s["rank"] for s in g["suspects"]],
                                    g["missing"]) for g in map(json.loads, open("json"))))')" "$1"
    expect_status "${status_wanted:-0}" utrace diagnose --schema roles.yaml "${@:2}"
}

job behind
ranks "0 1 3" run=tp:500 issue=tp:0
ranks 2 run=tp:500 churn=1 loader
expect_verdicts "tp behind 500 [2] []" behind
expect_empty err
expect_equal "$(head -n 1 out)" "Cause: rank 2 (host $(uname -n), pid $(<pid)) never issued operation 500 of \
group \"tp\", in which ranks 0-1,3 wait."
expect_match out 'ranks 0-3 \(membership inferred\)'
expect_match out '^suspect rank 2 .*: dead'
expect_match out 'comm="tp" seq=499 state=2'
expect_equal "$(grep -c '^  thread' out)" 2
python3 -c 'import json, os
suspect = json.load(open("json"))["suspects"][0]
assert (suspect["host"], suspect["pid"], suspect["dead"]) == (os.uname().nodename, int(open("pid").read()), True)
assert [r.get("text") or r["fields"]["seq"] for r in suspect["last_records"]] == [498, 498, 499, 499, "other"]'

# Only the loader's ring is left of rank 2, and is not taken for it.
mkdir without-2
cp behind/* without-2
rm without-2/*-"$(<pid)"-*
expect_verdicts "tp undecided 500 [] [2]" without-2
expect_match out '^Nobody is blamed: .* there is no dump of rank 2\.$'
expect_no_match out 'overwritten|never issued'

# As dumps: renamed, nested, repeated, joined in a pipe, and cut.
utrace dump -o dumps behind/* >paths
mkdir -p moved/deeper
number=0
while read -r path; do
    cp "$path" "moved/rank$((number++)).log"
    cp "$path" moved/deeper/
done <paths
expect_verdicts "tp behind 500 [2] []" moved behind
expect_equal "$(cat dumps/* | utrace diagnose --schema roles.yaml - | head -n 1)" "$(head -n 1 out)"
truncate -s -200 dumps/*-"$(<pid)"-*
status_wanted=3 expect_verdicts "tp undecided 500 [] []" dumps
expect_match out 'damaged dump +rank 2'
# Nothing but its first block, which tells who it is.
python3 -c 'import struct, sys
with open(sys.argv[1], "r+b") as dump:
    dump.truncate(64 + struct.unpack_from("<I", dump.read(64), 28)[0])' dumps/*-"$(<pid)"-*
status_wanted=3 expect_verdicts "tp undecided 500 [] []" dumps
expect_match out 'damaged dump +rank 2'

# The same ranks again, as a restart with no attempt number, as a later attempt, and as another job.
job behind
ranks "0 1 2 3" run=tp:7
expect_verdicts "tp healthy None [] []" behind
expect_match err 'left out an earlier run \(5 processes, ranks 0-3\)'
UTRACE_IDENTITY=attempt=10 ranks "0 1 2" run=tp:3 issue=tp:0
UTRACE_IDENTITY=attempt=9 ranks "0 1 2 3" run=tp:3
expect_verdicts "tp undecided 3 [] [3]" behind
expect_match err 'left out attempt 9 \(4 processes, ranks 0-3\)'
UTRACE_IDENTITY=job=other ranks "0 1 2 3" run=tp:1 issue=tp:0
UTRACE_IDENTITY=job=newest ranks "0 1 2 3" run=tp:1
expect_verdicts "tp healthy None [] []" behind
expect_match err 'left out job other '
expect_verdicts "tp stuck 1 [] []" --job other behind
expect_status 1 utrace diagnose --schema roles.yaml --job absent behind
expect_match err "no dump with roles is of the job 'absent'"

job mismatch
ranks 0 run=$'tp\e[2J:5' issue=$'tp\e[2J:3'
ranks "1 2 3" run=$'tp\e[2J:5' issue=$'tp\e[2J:0'
expect_verdicts $'tp\e[2J mismatch 5 [0] []' mismatch
expect_match out 'camp +rank 0: root=3$'
expect_match out 'camp +ranks 1-3: root=0$'
expect_no_match out $'\e'

# Rank 3 is declared and never came; rank 1 waits for it, and so keeps rank 0 waiting in another group.
job chain
ranks 0 declare=all:2 run=all:2 issue=all:0
ranks 1 declare=all:2 declare=dp:4 run=all:2 issue=dp:0
ranks 3 declare=dp:4
expect_verdicts "all behind 2 [3] []; dp behind 0 [3] [2]" chain
expect_match out 'held up +rank 1 waits in operation 0 of group "dp"'
expect_no_match out inferred

# Rank 3 issued it too, but that record is gone in one of three ways.
for way in "issue=tp:0 run=own:300" "thread=tp:0 churn=400" "off issue=tp:0"; do
    job "$way"
    ranks "0 1 2" run=tp:5 issue=tp:0
    # shellcheck disable=SC2086
    UTRACE_BUDGET=1M ranks 3 run=tp:5 $way
    expect_status 0 utrace diagnose --schema roles.yaml "$way"
    expect_match out '^group "tp": undecided at operation 5$'
    expect_match out '^  (overwritten|not recorded) +rank 3$'
    expect_no_match out 'suspect|never issued|no dump'
done

# A dump that rank 1 took of itself along the way adds nothing to its ring.
job reported
ranks "0 2" run=tp:9 issue=tp:0
UTRACE_DIR=$WORK/reported ranks 1 run=tp:3 report run=tp:6 issue=tp:0
ranks 3 run=tp:9
expect_verdicts "tp behind 9 [3] []" reported

expect_status 1 utrace diagnose reported
expect_empty out
expect_match err 'no struct has fields with the roles'
sed -n 's/^    //p' err >suggested.yaml
expect_status 0 utrace schema check suggested.yaml
sed 's/, role: phase//' roles.yaml >no-phase.yaml
expect_status 1 utrace diagnose --schema no-phase.yaml reported
expect_match err "struct 'collective'.* no field with the role phase"

job rankless
"$UTRACE_BUILD/tests/programs/diagnose_rank" run=tp:1 >pid || true
expect_status 1 utrace diagnose --schema roles.yaml rankless
expect_match err 'no process has a rank.*RANK=N'
expect_status 2 utrace diagnose
expect_status 2 utrace diagnose --format csv reported
expect_status 1 utrace diagnose nowhere
expect_status 2 utrace diagnose --pending --stragglers reported

# Choosing an attempt, and filters that choose only what is shown.
expect_verdicts "tp healthy None [] []" --job "" --attempt 9 behind
expect_status 1 utrace diagnose --schema roles.yaml --attempt 77 behind
expect_match err "no dump with roles is of the attempt '77'"
expect_verdicts "dp behind 0 [3] [2]" --rank 3 chain
expect_status 0 utrace diagnose --schema roles.yaml --pending --rank 0-1 chain
expect_match out '^  waiting +operation 2 of group "all": root=0, at .*diagnose_rank'
expect_no_match out '^rank 3'
