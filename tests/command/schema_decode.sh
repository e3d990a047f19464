#!/bin/bash
# Schemas on real dumps: --schema, and export.
# shellcheck source=tests/support/common.sh
source "$UTRACE_SRC/tests/support/common.sh"

dump=$("$UTRACE_BUILD/tests/programs/schema_records")

# decode ARGUMENT...: the records, without time and thread, in `records`.
decode() {
    expect_status 0 utrace decode "$@" "$dump"
    cut -d ' ' -f 4- out >records
}

# An export reads back to the same decoding in every format.
expect_status 0 utrace schema export "$dump" -o exported.yaml
expect_empty err
for format in text json csv; do
    utrace decode --format "$format" "$dump" >plain 2>plain.err
    utrace decode --format "$format" --schema exported.yaml "$dump" 2>err | cmp - plain
    cmp err plain.err
done
decode --schema exported.yaml
expect_match records '^mixed task: op=1 id=1000$'
expect_match records '^mixed task: op=2 id=2000$'
expect_match records '^mixed task: ticket=0xbeef$'
expect_match records '^members sample: steps=\[-1, 2\] tag="ab" ratio=0.5$'
utrace schema gen exported.yaml -o exported.h 2>err
$CC -fsyntax-only -I"$UTRACE_SRC/include" -xc exported.h
if python3 -c 'import yaml' 2>/dev/null; then
    expect_equal "$(python3 -c '
import yaml
fields = yaml.safe_load(open("exported.yaml"))["structs"]["odd: \"names\""]["fields"]
print([field.get("label", field["name"]) for field in fields])')" \
        "['pad', 'pad', 'pad_2', 'task->id[0]', 'no', '#', b'a\\nb\\x1b[2J', b'\\xff']"
fi

# An edit of it reaches one of the two layouts named task.
sed 's/name: op, type: uint8/&, enum: [nop, launch, copy]/' exported.yaml >named.yaml
decode --schema named.yaml
expect_match records '^mixed task: op=launch id=1000$'
expect_match records '^mixed task: op=copy id=2000$'
expect_match records '^mixed task: ticket=0xbeef$'
decode --schema named.yaml --where 'op == copy'
expect_equal "$(cat records)" 'mixed task: op=copy id=2000'

# A layout is mended by name, and a later file wins.
echo 'structs: {sample: {fields: [{name: ratio, type: u64, offset: 8, show: hex}]}}' >mend.yaml
decode --schema exported.yaml --schema mend.yaml
expect_match records '^members sample: ratio=0x3fe0000000000000$'

# Records that had no layout get one; an exact name goes before a glob.
cat >raw.yaml <<'YAML'
structs:
  ring: {layout: packed, fields: [{name: door, type: u8}, {name: wait, type: u32, unit: us}]}
  first: {fields: [{name: byte, type: u8, flags: {1: a, 2: b}}]}
objects:
  raw1: {3: first}
  "raw*": {3: ring}
YAML
decode --schema raw.yaml --object 'raw*'
expect_equal "$(wc -l <err)" 1
expect_match err "struct 'first': a record of 5 bytes does not fit the struct's 1"
expect_match records '^raw0 ring: door=1 wait=7 ?us$'
expect_match records '^raw0.*hello'
expect_match records '^raw1 first: byte=b$'

# What would mislead is pointed out.
sed -i 's/layout: packed, //' raw.yaml
decode --schema raw.yaml
expect_match err "raw.yaml:2:3: struct 'ring' has 8 bytes, but its records have 5, as with 'layout: packed'"
sed 's/sample/Sampel/' mend.yaml >typo.yaml
decode --schema typo.yaml
expect_match err "typo.yaml: no struct 'Sampel' is recorded; did you mean 'sample'"
echo 'structs: {a: {fields: [{name: a, type: u9}]}}' >bad.yaml
expect_status 1 utrace decode --schema bad.yaml "$dump"
expect_empty out

# Export spares dumps, and says when its input was damaged.
cp "$dump" copy
expect_status 1 utrace schema export "$UTRACE_DIR" -o "$dump"
cmp "$dump" copy
expect_status 1 utrace schema export missing -o exported.yaml
truncate -s -1 copy
expect_status 3 utrace schema export copy
cmp out exported.yaml
