#!/bin/bash
# Perfetto's own trace processor loads our traces with no error, and its SQL finds what was submitted.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need_shared
need node
timeline=$UTRACE_BUILD/tests/programs/timeline

# Starting the trace processor is slow, so one trace holds all scenarios, each a process of its own name.
for scenario in extras odd bad gap handover fork structs; do "$timeline" "$scenario"; done
expect_status 137 "$timeline" wrap
expect_status 134 "$timeline" crash
"$UTRACE_BUILD/samples/accelerator/accelerator" >/dev/null
expect_status 0 utrace convert --to perfetto -i dumps -i rings -o all.pftrace
expect_match err '89 slices lie deeper'

queries=()
expected=()
# check NAME EXPECTED SQL: the rows of the query's one column, joined by spaces.
check() {
    queries+=("with found(value) as ($3) select coalesce(group_concat(value, ' '), '') as '$1' from found")
    expected+=("$1" "$2")
}

run_checks() {
    check 'import errors' '' "select name from stats where value > 0 and (severity in ('error', 'data_loss') or name in
        ('track_event_parser_errors', 'track_hierarchy_missing_uuid', 'packet_skipped_seq_needs_incremental_state_invalid'))"
    "$UTRACE_TEST_SHARED/tools/perfetto-query" "$1" "create perfetto view s as
        select slice.*, track.name as track, thread.name as thread, process.name as process, process.pid
        from slice join track on track.id = slice.track_id
        left join thread_track on thread_track.id = slice.track_id left join thread using (utid)
        left join process_track on process_track.id = slice.track_id
        left join process on process.upid = coalesce(thread.upid, process_track.upid)" "${queries[@]}" |
        tail -n +2 >found
    printf '%s\n' "${expected[@]}" | diff -u - found || fail "$1 differs from what was submitted"
    queries=()
    expected=()
}

# arguments NAME: those of the slices of that name.
arguments() {
    echo "select replace(key, 'debug.', '') || '=' || replace(display_value, char(10), '/') from slice
        join args using (arg_set_id) where name = '$1' and key not like 'debug.utrace_timestamp' order by slice.id, key"
}

flows="select a.name || '>' || b.name from flow join s a on a.id = slice_out join s b on b.id = slice_in"
mispaired="select count(*) from s where extract_arg(arg_set_id, 'debug.id') != extract_arg(arg_set_id, 'debug.end_id')"

check arguments 'at=0xdeadbeef00 count=4611686018427387904 delta=-9223372036854775808 flag=true share=1.5 text=hé "x"/' \
    "$(arguments outer)"
check 'arguments of an end' 'status=-2' "$(arguments inner)"
check nesting 'work:outer:0 work:inner:1 work:arrival:1' \
    "select category || ':' || name || ':' || depth from s where name in ('outer', 'inner', 'arrival') and dur >= 0 order by ts"
check counters 'depth=3.0 depth=4.0 watts=71.5 load=-7.0' "select t.name || '=' || value from counter
    join process_counter_track t on t.id = track_id join process p using (upid) where p.name = 'extras' order by ts"
check flows 'inner>arrival fields>narrow fields' "$flows where a.process = 'extras' order by a.ts"
check names 'work:not interned plugin:dynamic work:reused 1 work:reused 2' "select category || ':' || name from s
    where name in ('not interned', 'dynamic', 'reused 1', 'reused 2') order by ts"
check 'double value' 'utrace_value=2.5' "$(arguments valued)"
check correlation 'correlation_id=tp:#42' "$(arguments 'by number')"
check 'correlation text' 'correlation_id=request 9' "$(arguments 'by text')"
check 'long event' '20000 1' "select length(replace(extract_arg(arg_set_id, 'debug.value'), 's', 'x')) || ' ' ||
    extract_arg(arg_set_id, 'debug.after') from s where name = 'long'"
check tracks 'registered:gpu named:stream global:world proto:raw nested:pipe under thread:fiber ranked:entry' \
    "select name || ':' || track from s where name in
    ('registered', 'named', 'global', 'proto', 'nested', 'under thread', 'ranked') order by ts"
check parents 'pipe<engine<gpu' "select a.name || '<' || b.name || '<' || c.name from track a
    join track b on b.id = a.parent_id join track c on c.id = b.parent_id where a.name = 'pipe'"
check owners 'global:-:- under thread:extras:extras on thread:extras:extras on process:extras:-' \
    "select name || ':' || coalesce(process, '-') || ':' || coalesce(thread, '-') from s
    where name in ('global', 'under thread', 'on thread', 'on process') order by ts"
check states 'boost:0 throttled:0 asleep:1' "select name || ':' || (dur = -1) from s where track = 'power' order by ts"
check timestamp '2000+3000' "select ts || '+' || dur from s where track = 'past'"
check 'other clocks' '1 1 1' \
    "select ts - extract_arg(arg_set_id, 'debug.earliest') between -1e6 and 5e9 from s where name = 'other clock'"
check 'unknown clock' 'utrace_clock_id=77' "$(arguments 'unknown clock')"
check 'proto fields' 'bytes=raw! interned=twice ratio=0.25 source_location.file_name=kernel.c source_location.line_number=88' "$(arguments fields)"

check 'odd tracks' 'chain:150 collision:2 echo:1 loop:3 made up:1 no state track:1 no value:1 orphan:1 unknown type:1 uuid 0:1' \
    "select name || ':' || count(*) from s where name in ('orphan', 'loop', 'uuid 0', 'chain', 'collision', 'echo',
    'made up', 'no value', 'no state track', 'unknown type') group by name"
check collisions 'first second' "select track from s where name = 'collision' order by ts"
check 'counters off their tracks' '5.0 6.0' "select value from counter join track t on t.id = track_id
    where t.name in ('counter', 'plain') order by ts"
check depth 'abyss:511:510 strays:600:63' "select track || ':' || count(*) || ':' || max(depth) from s
    where track in ('abyss', 'strays') and dur >= 0 group by track"
check trimmed 16 "select count(*) from s where extract_arg(arg_set_id, 'debug.utrace_trimmed')"
check 'unnamed argument' 'arg0=8 utrace_trimmed=true' "$(arguments 'unnamed argument')"

check 'no slice is closed by the end of another' 0 "$mispaired"
check 'a wrapped lane is full' 1 "select count(*) > 1000 from s where process = 'wrap' and name = 'call'"
check 'spanning events are whole' 0 "select count(*) from s
    where length(extract_arg(arg_set_id, 'debug.padding')) != extract_arg(arg_set_id, 'debug.length')"
check 'lost begin' '(begin lost):0' "select name || ':' || depth from s where extract_arg(arg_set_id, 'debug.outermost')"
check 'all lies within it' 0 "select count(*) from s where process = 'wrap' and name = 'call' and depth = 0"
check 'the catalog outlasts wraps' 'device:0' "select parent.name || ':' || (select count(*) from s where name = 'forgotten')
    from track join track parent on parent.id = track.parent_id where track.id = (select track_id from s where name = 'late child')"
check 'open at the fault' 'accelerator:buffer accelerator:step accelerator:kernel accelerator:checksum crash:doomed fork:side structs:submit wrap:stuck wrap:stuck inside' \
    "select process || ':' || name from s where dur = -1 and track is not 'power' order by process, ts"
check faults 'accelerator/fault: device_fault crash/fault: signal 6 structs/fault: hang wrap/fault: killed' \
    "select process || '/' || name from s where name like 'fault:%' and process in ('accelerator', 'crash', 'structs', 'wrap') order by 1"
check gap 'before gap:1 (begin lost):0 (records lost):0' "select name || ':' || (extract_arg(arg_set_id, 'debug.utrace_end_lost') is not null)
    from s where process = 'gap' and (name = '(records lost)' or (depth = 0 and thread is not null)) order by ts"
check 'slices ended by another thread' '700 0 1' "select count(*) || ' ' || max(depth) || ' ' ||
    (count(extract_arg(arg_set_id, 'debug.end_id')) between 30 and 60) from s where track = 'jobs'"

check 'a flow between processes' 'send>receive' "$flows where a.process = 'fork' and b.process = 'fork' and a.pid != b.pid"
check 'an inherited track is two' '2 0' "select count(distinct pid) || ' ' || max(depth) from s where track = 'inherited'"
check structs "address=0x7f00 grid[0]=8 grid[1]=-1 kernel=gemm ratio=0.5 address=0x7f00 grid[0]=8" \
    "select replace(key, 'debug.', '') || '=' || display_value from s join args using (arg_set_id)
    where process = 'structs' and name = 'launch' and category = 'queue' and depth = 1 order by ts, key"
check 'bare records' 'text=plain text hex=01fe' "$(arguments queue)"
check 'the sample' 'enqueue>gemm enqueue>gemm enqueue>checksum' "$flows where a.process = 'accelerator' order by a.ts"
run_checks all.pftrace

UTRACE_DIR=$WORK/pair "$timeline" fork
"$UTRACE_BUILD/tests/programs/timeline_hosts" pair >hosts.pftrace
check 'a flow between hosts' 'send>receive' "$flows where abs(b.ts - a.ts) < 600e9 and a.pid != b.pid"
check 'host names' 1 "select count(*) from process where name like 'fork on far (pid %)' and pid >= 10000000"
run_checks hosts.pftrace
