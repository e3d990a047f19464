#!/bin/bash
# `utrace schema check` and `gen` as commands: statuses, messages, and what they do to files.
# shellcheck source=tests/support/common.sh
source "$UTRACE_SRC/tests/support/common.sh"

cp "$UTRACE_SRC/samples/schema/gpu.yaml" .
chmod u+w gpu.yaml
expect_status 0 utrace schema check gpu.yaml - <"$UTRACE_SRC/tests/formats/schema-v1.yaml"
expect_empty out
expect_empty err

# The examples in the help and the manual are valid.
utrace schema --help | sed '1,/^Example:/d; /^$/,$d' | utrace schema check -
awk '/^```/ { file = /yaml/ ? "example" ++n ".yaml" : ""; next } file { print >file }' "$UTRACE_SRC/docs/schemas.md"
utrace schema check example1.yaml example4.yaml

sed 's/uint8/unit8/' example1.yaml >bad.yaml
printf 'structs: {"\\e[2J": {}}\n' >escape.yaml
expect_status 1 utrace schema check missing.yaml . bad.yaml escape.yaml gpu.yaml /dev/zero "$UTRACE_SRC/configure.ac"
expect_match err '^utrace: missing.yaml: cannot read: No such file'
expect_match err '^utrace: \.: cannot read: Is a directory'
expect_match err "^utrace: bad.yaml:11:26: unknown type 'unit8'; did you mean 'uint8'\?$"
expect_match err "^utrace: escape.yaml:1:11: struct '.x1b\[2J' has no 'fields'$"
expect_match err '^utrace: /dev/zero: the file passes the limit of 16 MiB'
expect_equal "$(wc -l <err)" 6

for usage in '' 'chek gpu.yaml' check export 'gen gpu.yaml gpu.h' 'gen --prefix a-b gpu.yaml' 'gen gpu.yaml -o' \
    'check --prefix a gpu.yaml' 'check -o a gpu.yaml'; do
    # shellcheck disable=SC2086
    expect_status 2 utrace schema $usage
done

# A file from Windows gives the same header.
utrace schema gen gpu.yaml -o gpu.h
{ printf '\xef\xbb\xbf' && sed 's/$/\r/; s/uint64/UINT64/; s/uint16/u16/; s/uint8/uint8_t/' gpu.yaml; } >'my file.v2.yml'
utrace schema gen --prefix gpu 'my file.v2.yml' | cmp - gpu.h
utrace schema gen 'my file.v2.yml' >out
expect_match out '^struct my_file_v2_task \{'

# Nothing is lost to a bad schema or a wrong -o.
cp gpu.h kept.h
expect_status 1 utrace schema gen bad.yaml -o gpu.h
ln -s gpu.yaml link.h
expect_status 1 utrace schema gen gpu.yaml -o link.h
expect_match err 'link.h: the output is also an input'
cmp gpu.yaml "$UTRACE_SRC/samples/schema/gpu.yaml"
expect_status 1 utrace schema gen gpu.yaml -o /dev/full
expect_match err 'No space left'

{ echo structs: && printf '  r%s: {fields: [{name: class, type: char, count: 5000}]}\n' {0..10}; } >eleven.yaml
expect_status 1 utrace schema gen eleven.yaml -o gpu.h
expect_match err "eleven.yaml:12:3: an object has at most 10 structs"
cmp gpu.h kept.h
echo 'objects: {a: r0, b: {9: r10}}' >>eleven.yaml
expect_status 0 utrace schema gen eleven.yaml
expect_match out 'eleven_b_submit_r10'
expect_match out 'UtraceTrySubmit\(handle, 9,'
expect_match err "eleven.yaml:2:3: struct 'r0' has 5000 bytes; its records will be cut at 4096"
expect_match err "eleven.yaml:2:24: field 'class' is class_ in C"

printf 'structs: {r: {fields: [{name: a, type: u32, enum: [%s]}]}}' "$(printf 'a_long_name_for_%s,' {1..9000})" >names.yaml
expect_status 1 utrace schema gen names.yaml
expect_match err 'pass the 240 KiB that a dump can carry'
