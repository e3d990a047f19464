#!/bin/bash
# What each kind of record and field looks like as text, as JSON (read by jq) and as CSV (read by sqlite3).
# shellcheck source=tests/support/decode.sh
. "$UTRACE_SRC/tests/support/decode.sh"
need jq sqlite3

record n17 <<'END'
struct launch
field id 2 0 1
field addr 8 2 8
field dims 104 0 6
field kernel 100 3 8
struct misc
field pad 2 1 1
field pad 1 2 1
field pad#2 0 3 1
field PID 2 3 1
field Id 1 0 1
object queue 32
submit 0 0700503412007f000008000100010067656d6d00585858
submit 0 08ffffffffffffff0100000000000000020003000400313233343536373800ff
submit 1 05fe2741fb
object short
text hello\x20world\x0a
submit 0 686900000000
submit 3 00ff10
submit 200 1b5b324a
text =1+1,"x"
struct padded
field a 2 0 1
field b 6 0 4
field c 104 0 8
object sizes 12
submit 0 01020000
submit 0 0102000000030004
submit 0 01ffffff020000000300040005000600
struct explicit
field late 2 0 1 3
field early 2 0 1 0
object offsets
submit 0 01020304
submit 0 01
object cut 4
text abc\xc3\xa9!
struct \x1b[2J
field a\x0ab 100 3 8
object =evil\x07
submit 0 2d1b22ff0a5c
save
END

expect_equal "$(contents --object queue dumps)" "$(cat <<'END'
queue launch: id=7 addr=0x7f0012345000 dims=[8, 1, 1] kernel="gemm"
queue launch: id=8 addr=0x1 dims=[2, 3, 4] kernel="12345678"
queue misc: pad=0b101 pad#2=0xfe pad#2#2='\'' PID='A' Id=-5
END
)"
utrace decode --last 1 dumps >out 2>err
expect_match out '^20[0-9]{2}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{9} [0-9]+ =evil'
expect_equal "$(json 'keys_unsorted' --struct misc dumps)" \
    '["time_ns","host","pid","tid","thread","object","lane","seq","struct","fields"]'
expect_equal "$(json .fields --struct misc dumps)" "{\"pad\":5,\"pad#2\":-2,\"pad#2#2\":\"'\",\"PID\":65,\"Id\":-5}"

# Without a layout: text if it is text, else hex.
expect_equal "$(contents --object short dumps)" 'short: hello world
short: hi
short [3]: 0x00ff10
short [200]: 0x1b5b324a
short: =1+1,"x"'
expect_equal "$(json '[.text, .buffer_type, .binary]' --object short --where 'not text ~ "=*"' dumps)" \
    '["hello world\n",0,null] ["hi",0,null] ["0x00ff10",3,true] ["0x1b5b324a",200,true]'

# Short records lack fields, and a cut one is read by the length that was submitted.
expect_status 0 utrace decode --object sizes,offsets,cut dumps
expect_equal "$(cut -d ' ' -f 4- out)" 'sizes padded: a=1
sizes padded: a=1 b=2 c=[3]
sizes padded: a=1 b=2 c=[3, 4] [cut to 12 of 16 bytes]
offsets explicit: late=4 early=1
offsets explicit: early=1
cut: abc\xc3 [cut to 4 of 6 bytes]'
expect_equal "$(grep -c 'read as packed' err) $(grep -c "'explicit': a record of .* does not fit" err) $(wc -l <err)" '1 1 2'
expect_equal "$(json '[.fields, .cut_from]' --object offsets,cut dumps)" \
    '[{"late":4,"early":1},null] [{"early":1},null] [null,6]'

# Recorded text stays text.
expect_equal "$(contents --last 1 dumps)" '=evil\x07 \x1b[2J: a\nb="-\x1b\"\xff\n\\"'
expect_equal "$(json '[.object, .struct, .fields]' --last 1 dumps)" \
    '["=evil\u0007","\u001b[2J",{"a\nb":"-\u001b\"\\xff\n\\"}]'
expect_equal "$(sql 'select object, "a\nb" from t' --last 1 dumps)" "'=evil\\x07|'-\\x1b\"\\xff\\n\\"
expect_equal "$(sql 'select text from t' --object short --last 1 dumps)" "'=1+1,\"x\""

# One table holds all structs, and no two columns have one name in SQL's eyes.
expect_equal "$(sql "select count(*), sum(id), sum(nullif(dims, '') ->> 0), sum(field_PID), sum([Id#2]) from t" \
    --object queue dumps)" '3|15.0|10|65.0|-5.0'
expect_equal "$(head -n 1 table.csv)" \
    'time,time_ns,host,rank,pid,tid,object,lane,seq,struct,text,id,addr,dims,kernel,pad,pad#2,pad#2#2,field_PID,Id#2,cut_from'
expect_equal "$(sql 'select count(*), sum(cut_from) from t' --raw --call-site dumps 2>err)" '15|22.0'
expect_equal "$(sql "select count(*) from t where time_ns / 1000000000 = unixepoch(substr(time, 1, 19))" dumps 2>err)" 15

# Chosen fields, in the order given; raw bytes.
expect_equal "$(contents --object queue --fields 'kernel, dims[1]' --fields id,id dumps)" \
    'queue launch: kernel="gemm" dims[1]=1 id=7
queue launch: kernel="12345678" dims[1]=3 id=8
queue misc:'
expect_equal "$(sql 'select "dims[1]", "pad#2" from t' --object queue --fields 'dims[1],pad#2' dumps)" '1|
3|
|-2'
refused "no struct has a field 'kernal'; the fields are id, addr, dims, kernel" --fields kernal dumps
expect_equal "$(contents --struct misc --fields pad --raw dumps)" 'queue misc: pad=0b101 [raw 0x05fe2741fb]'
expect_equal "$(json .raw --struct misc --raw dumps)" '"0x05fe2741fb"'

# What a schema adds: names, flags, units, floats and nested structs.
cat >schema.yaml <<'END'
version: 1
enums:
  opcode: {0: nop, 1: launch, 2: "=copy back", -1: bad}
structs:
  point:
    fields:
      - {name: x, type: int8}
      - {name: tag, type: char, count: 2}
  task:
    layout: packed
    fields:
      - {name: op, type: int8, enum: opcode}
      - {name: ops, type: int8, count: 2, enum: opcode}
      - {name: status, type: uint8, show: hex, flags: {0x1: done, 0x4: fault}}
      - {name: size, type: uint8, show: hex, unit: B}
      - {name: elapsed, type: float32, unit: ms}
      - {name: at, type: point}
      - {name: path, type: point, count: 2}
objects:
  tasks: task
END
UTRACE_DIR=$WORK/tasks record n17 <<'END'
object tasks
submit 0 01ff0705100000c03f016100022200fd6263
submit 0 0200021400000080ff016100
submit 0 0900000000cdcccc3d01
save
END
expect_equal "$(contents --schema schema.yaml tasks)" "$(cat <<'END'
tasks task: op=launch ops=[bad, 7] status=done|fault size=0x10 B elapsed=1.5ms at={x=1 tag="a"} path=[{x=2 tag="\""}, {x=-3 tag="bc"}]
tasks task: op="=copy back" ops=[nop, "=copy back"] status=fault|0x10 size=0x0 B elapsed=-infms at={x=1 tag="a"}
tasks task: op=9 ops=[nop, nop] status=0x0 size=0x0 B elapsed=0.1ms at={x=1}
END
)"
expect_equal "$(json '.fields | [.op, .ops, .status, .size, .elapsed, .at.tag, .path[1]]' --schema schema.yaml tasks)" \
    '["launch",["bad",7],"done|fault",16,1.5,"a",{"x":-3,"tag":"bc"}] ["=copy back",["nop","=copy back"],"fault|0x10",0,"-inf","a",null] [9,["nop","nop"],0,0,0.1,null,null]'
expect_equal "$(sql "select op, ops ->> 1, elapsed, \"at.x\", nullif(path, '') ->> '\$[0].tag' from t" --schema schema.yaml tasks)" \
    "launch|7|1.5|1|\"
'=copy back|=copy back|'-inf|1|
9|nop|0.1|1|"

selected() {
    json .seq --schema schema.yaml --where "$1" tasks
}
while IFS=';' read -r condition expected; do
    expect_equal "$condition: $(selected "$condition")" "$condition: $expected"
done <<'END'
op == launch;0
op = LAUNCH;0
op != launch;1 2
op == "=copy back";1
op ~ "*copy*";1
ops == bad;0
ops != nop;0
ops[0] < 0;0
ops[0] == 0xff;0
status & fault;0 1
status & done|fault == done|fault;0
(status & (done | fault)) == fault;1
status == fault|0x10;1
not status;2
elapsed == 0.1;2
elapsed > 1ms;0
elapsed < -1e30;1
at.tag == a;0 1
path[1].tag ~ b?;0
path[1].x < at.x;0
path[0].x != 5;0
not path[0].x == 5;0 1 2
END
refused "'lanch' is neither a number nor a name for a value of 'op', which has .*launch" \
    --schema schema.yaml --where 'op == lanch' tasks
refused "'falt' is neither" --schema schema.yaml --where 'status & falt' tasks
refused "'at' is a struct; .* at.x" --schema schema.yaml --where 'at == 1' tasks
refused 'is a float' --schema schema.yaml --where 'elapsed & 1' tasks

# More columns than SQLite takes.
UTRACE_DIR=$WORK/wide record n17 < <(echo struct wide; seq -f 'field f%g 2 0 1' 2000; printf 'object wide\nsubmit 0 01%03998d\nsave\n' 11)
expect_equal "$(json '.fields | [length, .f2000]' wide)" '[2000,17]'
expect_status 1 utrace decode --format csv wide
expect_match err 'choose some with --struct or --fields'
expect_equal "$(sql 'select f1 from t' --fields f1,f2000 wide)" 1
