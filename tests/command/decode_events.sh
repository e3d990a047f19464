#!/bin/bash
# Track events are printed and filtered along with other records.
# shellcheck source=tests/support/decode.sh
. "$UTRACE_SRC/tests/support/decode.sh"
need jq sqlite3

"$UTRACE_BUILD/tests/programs/decode_events"

expect_equal "$(contents --where 'not quotes' dumps | sed -E 's/happened=-0\.[0-9]{9}s/happened=EARLIER/')" \
    'track_events begin: category="gpu" name="launch" id=7 addr=0x7f00 kernel="=gemm \"a\",\n" flows=[0x9]
log: between
track_events end: category="gpu"
track_events instant: category="gpu" name="=done" track="queue" id=-1 id#2=true ratio=nan flow_ends=[0x9] happened=EARLIER
track_events counter: category="gpu" track="load" value=0.25'
expect_equal "$(json '[.event, .name, .track, .value, .args, .flows]' --struct begin,counter dumps)" \
    '["begin","launch","thread",null,{"id":7,"addr":32512,"kernel":"=gemm \"a\",\n"},[9]] ["counter",null,"load",0.25,{},null]'
expect_equal "$(json '[.args, .time_ns - .event_time_ns > 4e6]' --where 'track == queue' dumps)" \
    '[{"id":-1,"id#2":true,"ratio":"nan"},true]'
expect_equal "$(contents --struct begin --fields addr dumps)" \
    'track_events begin: category="gpu" name="launch" addr=0x7f00 flows=[0x9]'

length=$(json '.args.quotes | length' --last 1 dumps)
((length >= 1000)) || fail "a long argument kept $length characters"
expect_equal "$(sql "select event, name, text, value, nullif(args, '') ->> 'addr', flow_ends,
    length(nullif(args, '') ->> 'quotes') from t" dumps)" "begin|launch|||32512||
||between||||
end||||||
instant|'=done||||[9]|
counter|||0.25|||
instant|long|||||$length"

while IFS=';' read -r condition expected; do
    expect_equal "$condition: $(json '.event // .text' --where "$condition" dumps | tr -d '"')" "$condition: $expected"
done <<'END'
name == launch;begin
event == end or text;between end
category == gpu and not name;end counter
value > 0.2;counter
flow == 9;begin instant
id < 0;instant
id == true;instant
addr & 0x100 and kernel ~ '*gemm*';begin
END
expect_status 0 utrace decode --where 'idd == 7' dumps
expect_match err "no record .* has a field or an argument 'idd'"
expect_status 0 utrace decode --fields addr,adr dumps
expect_equal "$(cat err)" "utrace: warning: --fields: no struct, and no track event that was printed, has 'adr'"
