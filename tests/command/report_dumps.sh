#!/bin/bash
# `utrace report` on dumps and ring files with known sums.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

program=$UTRACE_BUILD/tests/programs/report_records
mkdir job
mv "$(RANK=0 "$program" 1)" job/good
mv "$(RANK=1 UTRACE_KEEP=always "$program" 9)" job/bad

# rows 'ROW|ROW...' OPTION...: the rows, without their percentages.
rows() {
    local expected=$1
    shift
    expect_status 0 utrace report "$@"
    expect_equal "$(awk '$1 ~ /%$/ { $1 = ""; print substr($0, 2) }' out | paste -sd'|')" "$expected"
}

rows '50 upload|40 launch_kernel|21 main|10 retry' -i job/good --sort func
expect_empty err
expect_match out '^Samples Count: 121$'
rows '50 queue launch|30 memory copy|21 track_events begin|20 track_events end' -i job/good --sort object,struct
rows '40 driver 0x1|10 driver 0x2' -i job/good --sort comm,op --structs launch
expect_match out '^Samples Count: 121$'
rows '90 1|10 0' -i job --sort rank --funcs retry
rows '90 retry|40 launch_kernel' -i job/good -i job/bad --sort func --ranks 1-3 --objects queue
rows '90 retry' -i "$UTRACE_RING_DIR" --sort func --where 'op == 2'
rows '90 retry' -i - --sort func --where 'op == 2' <job/bad
rows '30 upload' -i <(gzip <job/good) --sort func --slices upload --structs copy

# Weights: integers, floats, track events' arguments, and time.
rows '12000 in|300 out' -i job/good --sort engine --weight bytes
expect_match out '^Event: bytes$'
rows '3.75 in|0.625 out' -i job/good --sort engine --weight seconds
rows '20 copy' -i job/good --sort struct --weight offset
expect_match err '10 records are left out, whose offset is negative'
rows '60 upload gpu' -i job/good --sort name,category --weight pages
rows '7000 step main|3000 upload upload' -i job/good --sort slice,func --weight duration --slices step,upload
expect_match out '^Time in ns: 10000$'
expect_status 0 utrace report -i job/good --sort slice --weight duration --slices hang
(($(sed -n 's/^Time in ns: //p' out) > 1900000)) || fail "an open slice must last until the dump"

# The call stack is the slices open on the thread.
expect_status 0 utrace report -i job/good --folded
expect_equal "$(sort out | paste -sd'|')" \
    'driver;main 1|driver;step;launch_kernel 40|driver;step;main 20|driver;step;retry 10|driver;step;upload;upload 50'
expect_status 0 utrace report -i job/good -s --sort func
expect_match out '^99\.17% +120 step $'
expect_match out '^     \|- 41\.67% upload$'

# The planted regression is on top, though it was the smallest row.
expect_status 0 utrace report -i job/good --diff job/bad
grep -A1 '^Heating Diff' out | tail -n 1 >top
expect_match top '^ 8\.26%  \+36\.51% +10 driver .*report_records retry $'

cat >names.yaml <<'EOF'
version: 1
enums:
  opcode: {1: first_try, 2: again}
structs:
  launch:
    fields:
      - {name: op, type: uint32, enum: opcode}
EOF
rows '40 first_try|10 again' -i job/good --sort op --objects queue --schema names.yaml
rows '' -i job/good --weight nothing
expect_match err "no record has a number named 'nothing'"
expect_status 2 utrace report -i job/good --branch
expect_status 1 utrace report -i job -o job/bad
expect_match err 'would overwrite a recording'

"$UTRACE_BUILD/samples/minimal/minimal"
expect_status 2 utrace report -i "$UTRACE_DIR" --sort adr
expect_match err 'no struct has such a field; the fields are addr, id'
expect_status 2 utrace report -i "$UTRACE_DIR" --weight duration
expect_match err 'has no slices'

head -c -40 job/good >cut.utrace
expect_status 3 utrace report -i cut.utrace
expect_match out ' launch_kernel $'
(head -c 100 /dev/zero && cat job/good) | expect_status 3 utrace report -i -
expect_match out ' launch_kernel $'
expect_match err '^utrace: stdin: '
ring=$(find "$UTRACE_RING_DIR" -type f | head -n 1)
rows '90 retry' -i - --sort func --where 'op == 2' <"$ring"
expect_status 1 utrace report -i /dev/zero

need python3
expect_status 0 utrace report -i job --json --weight bytes
python3 -c 'import json; event, = json.load(open("perf.json"))["recordSampleInfo"]
assert (event["eventCount"], len(event["processes"])) == (24600, 2), event'
