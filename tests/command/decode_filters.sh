#!/bin/bash
# Several processes merged, each filter, the forms of time, and what the terminal and a pipe see.
# shellcheck source=tests/support/decode.sh
. "$UTRACE_SRC/tests/support/decode.sh"
need jq

# rank RANK HOST: ids RANK1 to RANK6, in hex. Two dumps hold the first three.
rank() {
    UTRACE_IDENTITY=rank=$1 record "$2" <<END
struct launch
field id 2 2 1
field seq 2 0 1
struct done
field id 2 2 1
object queue0
submit 0 ${1}109
submit 1 ${1}2
struct copy
field id 2 2 1
object dma,1
submit 0 ${1}3
save
sleep ${3:-0}
thread
submit 0 ${1}4
submit 0 ${1}5
use queue0
submit 1 ${1}6
save
END
}
rank 1 alpha 300
cp -r dumps first
rank 2 alpha
cp -r dumps one_host
rank 3 beta

ids() {
    utrace decode "$@" 2>err | sed -E 's/.* id=0x([0-9]+).*/\1/' | paste -s -d ' '
}
expect_equal "$(ids dumps first)" '11 12 13 14 15 16 21 22 23 24 25 26 31 32 33 34 35 36'
expect_equal "$(grep -c 'wall clocks, which are assumed to agree' err) $(wc -l <err)" '1 1'
expect_status 0 utrace decode dumps
expect_match out '^[^ ]+ [^ ]+ host=beta rank=3 pid=[0-9]+ [0-9]+ queue0 done: id=0x36$'
expect_status 0 utrace decode one_host
expect_match out '^[^ ]+ [^ ]+ rank=2 pid=[0-9]+ [0-9]+ queue0 done: id=0x26$'
expect_empty err
expect_equal "$(json '[.host, .rank]' --last 1 dumps 2>err)" '["beta",3]'
expect_equal "$(cat first/* | ids -)" '11 12 13 14 15 16'

expect_equal "$(ids --rank 2 dumps)" '21 22 23 24 25 26'
expect_empty err
expect_equal "$(ids --rank 2-3,7 --struct launch dumps)" '21 31'
expect_equal "$(ids --object 'q*' --struct 'done' --struct launch first)" '11 12 16'
expect_equal "$(ids --object 'dma\,1' first)" '13 14 15'
read -r pid tid < <(utrace decode --format json --where 'id == 0x24' one_host | jq -r '"\(.pid) \(.tid)"')
expect_equal "$(ids --pid "$pid" dumps)" '21 22 23 24 25 26'
expect_equal "$(ids --tid "$tid" dumps)" '24 25 26'
expect_equal "$(ids --last 2 dumps)" '35 36'
expect_equal "$(ids --last 0 dumps)" ''
expect_equal "$(ids --last 99 first)" '11 12 13 14 15 16'
expect_equal "$(ids --last 1 --per-thread one_host)" '13 16 23 26'
expect_equal "$(ids --last 2 --per-thread --object 'dma*' --where 'id != 0x15' first)" '13 14'

expect_equal "$(ids --where 'rank > 1 and host != beta' --where 'struct == copy or id & 4' dumps)" '23 24 25 26'
expect_equal "$(ids --where "tid == $tid && object !~ 'dma*'" dumps)" '26'
# A field hides the record's own value of that name, which @ reaches.
expect_equal "$(ids --where 'seq >= 0' first)" '11'
expect_equal "$(ids --where '@seq == 1' first)" '12 15'

# An empty result says why.
expect_equal "$(ids --object quue first)" ''
expect_match err "no object matches 'quue'; there are queue0, dma,1"
expect_equal "$(ids --rank 9 dumps)" ''
expect_match err 'nothing matches --rank; there are 1, 2, 3'

# A time that was printed selects that very record, in any form and zone.
line=$(TZ=XST-5:30 utrace decode --where 'id == 0x14' first)
read -r day clock _ <<<"$line"
ns=$(date -d "$day $clock +0530" +%s%N)
expect_equal "$(utrace decode --format json --where 'id == 0x14' first | sed -E 's/.*"time_ns":([0-9]+).*/\1/')" "$ns"
for time in "$day $clock" "$clock" "${day}T$clock+05:30" "$ns" "@${ns::-9}.${ns: -9}"; do
    expect_equal "$(TZ=XST-5:30 ids --since "$time" first)" '14 15 16'
    expect_equal "$(TZ=XST-5:30 ids --until "$time" first)" '11 12 13 14'
done
utc=$(date -u -d "$day $clock +0530" '+%F %T.%N')
expect_equal "$(TZ=XST-5:30 utrace decode --utc --since "$utc" --until "${utc}Z" first | cut -d ' ' -f 1-2)" "$utc"
expect_equal "$(ids --until 2001-01-01 first)" ''

# A span counts back from each process's own fault.
before=$(utrace decode --relative --where 'id == 0x14' first | cut -d ' ' -f 1)
[[ $before =~ ^-[0-9]+\.[0-9]{9}$ ]] || fail "not a time before the fault: $before"
expect_equal "$(ids --since "${before}s" --rank 1 dumps)" '14 15 16'
expect_equal "$(ids --since 1h --until "$((10#${before//[-.]/} + 300000000 - 1000000))ns" first)" '11 12 13'
expect_equal "$(json .relative_ns --relative --where 'id == 0x14' first)" "-$((10#${before//[-.]/}))"

refused "takes a span such as .*, not '5'" --since 5 dumps
refused "not '2026-02-30'" --until 2026-02-30 dumps
refused 'later than --until' --since 1s --until 2s dumps
refused 'text, json or csv' --format yaml dumps
refused 'numbers and ranges' --rank 3-1 dumps
refused 'a count of records' --last -1 dumps
refused 'needs --last' --per-thread dumps
refused 'name a dump' --raw
refused "no struct has a field 'idd'; the fields are id, seq" --where 'idd == 1' dumps
refused "'abc' is neither a number" --where 'tid == abc' dumps
refused 'expected a value at the end' --where 'id ==' dumps
refused "expected an operator, 'and' or 'or' at column 9: 'id'" --where 'id == 1 id' dumps
refused 'quote is not closed at column 9' --where 'host == "a' dumps
refused 'nested more than 64 deep' --where "$(printf '(%.0s' {1..5000})id" dumps
expect_equal "$(ids --where "$(printf 'id == %d or ' {100..3000}) id == 0x12" first)" 12
expect_status 1 utrace decode absent
expect_match err absent

# Colour changes nothing else, and only a terminal gets it unasked.
expect_equal "$(utrace decode --color always first | sed $'s/\e\\[[0-9]*m//g')" "$(utrace decode first)"
on_terminal() {
    python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@" </dev/null >out
}
on_terminal env TERM=xterm NO_COLOR= utrace decode first
expect_match out $'\e\\[33mqueue0'
on_terminal env TERM=xterm NO_COLOR=1 utrace decode first
expect_match out ' queue0 done: id=0x16'
on_terminal env TERM=xterm NO_COLOR= utrace decode --format json first
expect_no_match out $'\e'

# A closed pipe is a quiet end; a full disk is not.
UTRACE_DIR=$WORK/long record < <(echo 'object log 0 20000'; seq -f 'text line%g' 20000; echo save)
utrace decode long 2>err | head -n 1 >out
expect_match out ' log: line1$'
expect_empty err
expect_status 1 sh -c 'utrace decode long >/dev/full'
expect_match err 'No space left'
