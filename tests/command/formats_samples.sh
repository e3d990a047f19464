#!/bin/bash
# The dumps and ring files of every version still read the same, with no binary and no schema.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

ln -s "$UTRACE_SRC/tests/formats" formats
for inputs in formats/dump-1.utrace formats/ring-1.ring 'formats/ring-1.ring formats/dump-1.utrace'; do
    read -ra paths <<<"$inputs"
    expect_status 0 utrace decode --utc "${paths[@]}"
    # One of its records is shorter than its struct.
    expect_equal "$(grep -vc 'a record of 27 bytes does not fit' err)" 0
    diff formats/sample-1.txt out
    expect_status 0 utrace decode --format json "${paths[@]}"
    sed 's/,"thread":"format_sample"//' out | diff formats/sample-1.jsonl -

    expect_status 0 utrace info --modules "${paths[@]}"
    expect_match out 'process +format_sample, pid 7 \(parent 1, uid 0\) on sample \(x86_64\)$'
    expect_match out 'identity +rank=3 job=sample$'
    expect_match out 'group +7 odd, 5 ranks: 1-7 by 2,2$'
    expect_match out 'module +/opt/sample/format_sample at 0x[0-9a-f]+, build id [0-9a-f]{40}$'
    expect_match out ' 3 +steps +shared +8 +8 +0 +0 '
    expect_match out ' 4 +steps +7 format_sample +1000 +30 +970 +0 '
    expect_match out ' 5 +steps +8 format_sample +2 +1 +0 +1 '
    expect_match out ' 6 +types +shared +9 +9 +0 +0 .* object destroyed$'
done

# Version 2 of the ring file, and a dump of it. Each of eight threads wrote its number and a count, and kept 3 and 148.
# The last three have grown lanes, four have trimmed ones, and the first has lost its own.
for writer in {0..7}; do
    written=$((150 + 7 * writer)) left=(0 18 18 18 18 144 144 150)
    { echo 3 148 | xargs -n 1 && seq $((written - left[writer])) $((written - 1)); } | sort -nu | sed "s/^/$writer./"
done >history
for inputs in formats/ring-2.ring formats/kept-1.utrace 'formats/ring-2.ring formats/kept-1.utrace'; do
    read -ra paths <<<"$inputs"
    expect_status 0 utrace decode --format json --object history "${paths[@]}"
    expect_empty err
    grep -o '"text":"[^"]*' out | cut -d '"' -f 4 | diff history -
    expect_status 0 utrace info "${paths[@]}"
    expect_match out 'kept +16 records until they are released$'
    expect_match out ' 5 +steps +8 format_sample +2 +1 +0 +1 '
done

# A one-line record, a struct with bit-fields and a symbol, and a format.
expect_status 0 utrace decode --call-site formats/kinds-1.utrace
expect_empty err
cut -d ' ' -f 4- out | diff - <(
    echo 'queue launch: fence=41 kernel="gemm" at driver_run (driver.c:22)'
    echo 'queue hw_cqe: fence=41 valid=1 queue=5 status=HW_FAULT credits=-3 callback=on_completion at on_completion (driver+0x1166)'
    echo 'queue: fence 41 faulted on queue 5 at on_completion (driver.c:14)'
)

expect_status 0 utrace schema export formats/dump-1.utrace
for role in group sequence phase match peer direction; do
    expect_match out "role: $role"
done

# No sample tells of the machine that made it.
expect_status 0 utrace info --format json formats
expect_equal "$(grep -c '"host":"sample".*"boot_id":"00000000-0000-4000-8000-000000000001"' out)" "$(wc -l <out)"
grep -Eo '"path":"/[^"]*' out >modules
expect_equal "$(grep -Ev '"(/opt/sample|/usr/lib)/' modules || true)" ''
