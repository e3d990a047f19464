#!/bin/bash
# Real recordings of hiperf and Linux perf, against their published reports and figures.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need_shared
hiperf=$UTRACE_TEST_SHARED/corpus/hiperf
quipper=$UTRACE_TEST_SHARED/corpus/quipper/perf.data

# published NAME OPTION...
published() {
    local name=$1
    shift
    expect_status 0 utrace report -i "$hiperf/report_test.data" "$@"
    expect_empty err
    diff <(grep -Ev '^(loading data|prepare report|report done)$' "$hiperf/report_test_$name.txt" | sed 's/ *$//') \
        <(sed 's/ *$//' out) || fail "report_test_$name.txt differs"
}
published i
published i --comms hiperf
published i --pids 1204
published symbol --symbol-dir ./
published callstack --call-stack
published diff --diff "$hiperf/report_test.data"
published sort1 --sort pid,tid
published sort2 --sort func
published limit --limit-percent 5
published limit1 --limit-percent 1
published tids --tids 1205
published tids1 --tids 905
published dsos --dsos '[kernel.kallsyms]'
published funcs --funcs finish_task_switch

# figures FILE 'SAMPLES/SUM ...': for each event, with and without call trees.
figures() {
    local option
    for option in --hide_count -s; do
        expect_status 0 utrace report -i "$1" "$option"
        expect_equal "$1: $(sed -n 's/^Samples Count: //p; s/^Event Count: //p' out | paste -d/ - - | xargs)" "$1: $2"
    done
}
figures "$hiperf/dwarf.compress.data" 16/930438
expect_match out ' 28\.67% futex_wait_queue_me$'
figures "$hiperf/fp.compress.data" 25/740839
expect_match out el0_sync_compat_handler
figures "$hiperf/dwarf.uncompress.data" 569/9905934
expect_match out ' 7\.63% __schedule$'
figures "$hiperf/fp.uncompress.data" 497/12872756
expect_match out ' 53\.27% __kmalloc_reserve'
figures "$hiperf/perf.data" 10409/8048635270
expect_match out '^Event: hw-cpu-cycles \(type 0 id 0\)$'
figures "$hiperf/perf.data.libreport" 1000/174434595
figures "$UTRACE_TEST_SHARED/corpus/smartperf/perfCompressed.data" 378/8640049
expect_empty err
figures "$quipper.armv7.perf_3.14-3.8" 700/72156940
figures "$quipper.branch-4.14" 13/2668332
figures "$quipper.callgraph-3.8" 1768/291177942
figures "$quipper.ctx_switch_namespaces-4.14" 2/2
figures "$quipper.group_desc-4.14" '7/165909 6/23813'
figures "$quipper.hw_and_sw-3.4" '207/207000000 0/0 4734/4734000000'
figures "$quipper.hybrid_topology" '7/7048948 0/0'
figures "$quipper.lost_samples-4.4" '97/1940291 80/1600240 14/280042'
expect_match err 'warning: .* 2 samples were lost'
figures "$quipper.piped.header_features_aligned-6.12" 9/780008
figures "$quipper.proc.map.timeout-3.18" 8/32000000
figures "$quipper.raw_callgraph_branch-3.4" 513/433366341
figures "$quipper.remmap-3.2" 198/538511820
figures "$quipper.singleprocess-3.8" 13/1010740
expect_status 0 utrace report -i "$quipper.i686-3.4"
expect_equal "$(awk '/^Samples Count/ { events++; sum += $3 } END { print events, sum }' out)" '6 703'
expect_equal "$(grep -A2 '^Event: cycles' out | tail -2 | xargs)" 'Samples Count: 147 Event Count: 264438523'

# A module's map wins over the kernel's, which claims every address.
expect_status 0 utrace report -i "$hiperf/perf.data.libreport"
expect_equal "$(grep -c '\[kernel.kallsyms\]' out)" 194
expect_match out ' hi_osal +osal_'

expect_status 0 utrace report -i "$quipper.branch-4.14" --branch --sort from_dso,dso
expect_match out '^Samples Count: 13$'
expect_match out '^Event Count: 416$'

echo kept >report.txt
expect_status 1 utrace report -i "$hiperf/perf.data.error.format.libreport" -o report.txt
expect_match err 'perf.data.error.format.libreport: neither a perf.data file nor a utrace dump'
expect_equal "$(cat report.txt)" kept

# Linux perf, as a second reader of its own files: the weight of each thread in each module.
need perf
for name in armv7.perf_3.14-3.8 callgraph-3.8 hw_and_sw-3.4 i686-3.4 lost_samples-4.4 remmap-3.2; do
    perf script -f -i "$quipper.$name" -G -F tid,period,ip,dso 2>/dev/null | tr -d '()' |
        awk '$4 ~ /^\/.*[^o]$|\.so$/ { sum[$1 " " $4] += $2 } END { for (k in sum) printf "%s %.0f\n", k, sum[k] }' |
        sort >theirs
    utrace report -i "$quipper.$name" --sort tid,dso 2>/dev/null |
        awk '$1 ~ /%$/ && $4 ~ /^\/.*[^o]$|\.so$/ { sum[$3 " " $4] += $2 }
             END { for (k in sum) printf "%s %.0f\n", k, sum[k] }' | sort >ours
    [[ -s ours ]] || fail "no rows for $name"
    diff theirs ours || fail "perf reads $name differently"
done
