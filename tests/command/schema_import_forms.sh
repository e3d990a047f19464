#!/bin/bash
# `utrace schema import` of C++'s own forms, from each kind of file; what it refuses; mistakes in the new keys.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

cat >types.cc <<'END'
template <typename T> struct Cell { T held; };
namespace hw {
enum class Engine : unsigned char { copy = 1, compute = 200 };
struct Header { short op; };
struct Queue {
    struct Entry { Engine engine; bool done; char name[2][3]; long double wide; static int count; char tail[]; };
};
class Task : public Header {
    Cell<int> state;
    void (*notify)();
    virtual void run() {}
};
struct Twin { int a; };
}
namespace sw { struct Twin { long b; }; }
hw::Queue::Entry entry;
hw::Task task;
hw::Twin one;
sw::Twin other;
END
cat >expected <<'END'
version: 1
enums:
  Engine: {1: copy, 200: compute}
structs:
  Entry:
    c_type: "hw::Queue::Entry"
    fields:
    - {name: engine, type: uint8, offset: 0, enum: Engine}
    - {name: done, type: uint8, offset: 1, show: bool}
    - {name: name, type: char, count: 6, offset: 2}
    - {name: wide, type: uint8, count: 16, offset: 16, show: hex}
  Task:
    fields:
    - {name: op, type: int16, offset: 8}
    - {name: state, type: int32, offset: 12}
    - {name: notify, type: uint64, offset: 16, show: symbol}
END

expect_import() {
    expect_status 0 utrace schema import "$1" Entry 'class hw::Task'
    diff expected out
    expect_match err "member 'tail' of 'Entry' is left out"
}

for compiler in clang++ g++; do
    have "$compiler" || continue
    for flag in -gsplit-dwarf -fdebug-types-section; do
        "$compiler" -g "$flag" -fPIC -c types.cc
        "$compiler" -shared -nostdlib types.o -o types.so
        expect_import types.so
    done
    "$compiler" -g -c types.cc
    expect_import types.o
done
[[ -f types.o ]] || exit 77
ar rc types.a types.o
expect_import types.a
utrace schema gen out -o types.h
"$compiler" -Wall -Wextra -Werror -I"$UTRACE_SRC/include" -include types.cc -fsyntax-only -xc++ types.h

# clang 14 describes a bit-field that is as wide as its type as a plain member, even where it starts within a byte.
if have clang; then
    echo 'struct __attribute__((packed)) wide { unsigned low : 3, whole : 32, high : 5; } wide;' | clang -g -c -xc - -o wide.o
    expect_equal "$(utrace schema import wide.o wide | grep -E 'whole|layout')" \
        $'    layout: packed\n    - {name: whole, type: uint32, bits: 32}'
fi

refused() {
    expect_status 1 utrace schema "${@:2}"
    expect_empty out
    expect_match err "$1"
}
refused "no struct 'Tsak'; the nearest are hw::Task, .*Compilers drop unused types" import types.o Tsak
refused "2 types are named 'Twin'; choose among hw::Twin, sw::Twin$" import types.o Twin
refused 'types.cc: .*compiled with -g' import types.cc Task
refused 'absent: No such file' import absent Task
refused 'not a regular file' import . Task
"$compiler" -c types.cc -o bare.o
refused 'bare.o: it has no debug information' import bare.o Task
expect_status 2 utrace schema import types.o

mistake() {
    echo "structs: {s: {$2}}" >bad.yaml
    refused "bad.yaml:1:[0-9]+: .*$1" gen bad.yaml
}
mistake "'bits' must be from 1 to 8" 'fields: [{name: a, type: u8, bits: 9}]'
mistake "'bits' needs a single integer, not float32" 'fields: [{name: a, type: f32, bits: 9}]'
mistake "name bits under 'flags'" 'fields: [{name: a, type: u8, bits: {1: done}}]'
mistake "'bit_offset' needs 'offset'" 'fields: [{name: a, type: u8, bits: 1, bit_offset: 2}]'
mistake "'b' at bit 2 overlaps 'a', bits 0 to 2" \
    'fields: [{name: a, type: u8, bits: 3}, {name: b, type: u8, bits: 1, offset: 0, bit_offset: 2}]'
mistake 'does not fit in 2 bits of int8' 'fields: [{name: a, type: i8, bits: 2, enum: {2: two}}]'
mistake 'needs an integer type' 'fields: [{name: a, type: f64, show: symbol}]'
mistake "'c_type' must be a type's name" 'c_type: "int x; struct s", fields: [{name: a, type: u8}]'
mistake "'a-b' cannot be a member of struct s" 'c_type: struct s, fields: [{name: a-b, type: u8}]'
