#!/bin/bash
# Every form of the one-line macros, under each compiler and its warnings; then their records in each command.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need jq

libs=$UTRACE_BUILD/.libs
source=$UTRACE_SRC/tests/programs/record_forms.c
strict=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Wcast-qual -Werror -I"$UTRACE_SRC/include")

min=-9223372036854775808 max=18446744073709551615
many="u64=$max i64=$min"
for n in 2 3 4 5 6 7; do many+=" u64_$n=$max i64_$n=$min"; done
cat >c.expected <<END
queue strings: empty="" digits="0123456789abcdefghij" note_text="flexed"
narrow shared: id=1 digits="01234…" brief="ab" accents="éé…"
narrow: <0123456789abcdef…> 1
queue tick:
queue numbers: i8=-128 u16=65535 i32=-3 u64=$max i64=$min done=true letter='x' state=7 ratio=0.5 seconds=-1e+100 nowhere=0x0
queue many: $many seconds=-1e+100 last="end"
queue members: job_id=9 job_name="full" job_valid=1 jobs_0_delta=-16 job_wide=0xffffffffff
queue a, "b": errno=4 head_tail=7 strlen=2 depth=3 mask=0x50 base=0x0
queue callback: known=on_completion head=0x2
queue order: first=1 second=2 evaluations=2
queue: plain
queue: reset of gpu0 failed: -5, abc  99.2% 0xff
track_events begin: name="outer" leave=0
track_events begin: name="inner" track="engine"
track_events instant: name="stayed"
track_events end: track="engine"
track_events end:
track_events begin: name="outer" leave=1
track_events begin: name="inner" track="engine"
track_events end: track="engine"
track_events end:
END
cat c.expected - >c++.expected <<'END'
queue cxx: name="a\x00b" view="view" unset="" made="mmmmmmmmmmmmmmmmmmmm!" engine_copy=3 nullptr=0x0 lambda=6
queue template: value=1.5 engines=4
queue template: value="text" engines=4
track_events begin: name="throws"
track_events end:
track_events instant: name="caught"
END

shown() {
    utrace decode "$@" | cut -d' ' -f4- | sed 's/ category="steps"//; s/on_completion()/on_completion/'
}

link_forms() {
    # shellcheck disable=SC2086
    $CC $CFLAGS $LDFLAGS forms.o "$@" -lstdc++ -o forms
}

# check COMPILER LANGUAGE FLAG...
check() {
    have "$1" || return 0
    "$1" -x "$2" "${strict[@]}" "${@:3}" -c "$source" -o forms.o
    link_forms -L"$libs" -Wl,-rpath,"$libs",--no-as-needed -lutrace-perfetto -lutrace
    rm -rf dumps
    expect_equal "$(./forms)" '2 evaluations'
    shown dumps | diff "$2.expected" -
}

check g++ c++ -std=c++11 -O0 -Wold-style-cast
check clang++ c++ -std=c++17 -O1 -Wold-style-cast -DUTRACE_STRONG
check clang c -std=c11 -O0 -DUTRACE_STRONG
check gcc c -std=c11 -O2 -Wdeclaration-after-statement -DUTRACE_PERFETTO_WEAK

utrace pack dumps -o forms.pack
link_forms
expect_equal "$(./forms)" '0 evaluations'
rm forms
shown forms.pack | diff c.expected -
# A symbol and the call sites need the same binary, whose loss is told once.
expect_status 0 utrace decode --call-site dumps
expect_equal "$(grep -c 'no binary for .*/forms ' err)" 1

line=$(grep -n '"tick"' "$source" | cut -d: -f1)
expect_equal "$(shown --call-site --struct tick dumps)" "queue tick: at record_numbers (record_forms.c:$line)"
expect_equal "$(utrace decode --call-site --format json --struct tick forms.pack | jq -c .site)" \
    "{\"function\":\"record_numbers\",\"file\":\"$source\",\"line\":$line}"
expect_equal "$(shown --where 'job_name == full and jobs_0_delta < 0' forms.pack | cut -d: -f1)" 'queue members'
expect_equal "$(shown --where 'digits ~ "01234…"' forms.pack | cut -d: -f1)" 'narrow shared'
expect_equal "$(shown --where 'known == on_completion' forms.pack | cut -d: -f1)" 'queue callback'
expect_equal "$(utrace decode --format json --where 'text ~ "reset*"' forms.pack | jq -r .text)" \
    'reset of gpu0 failed: -5, abc  99.2% 0xff'
utrace decode --format csv --struct shared forms.pack | cut -d, -f10- >out
expect_equal "$(tr -d '"' <out)" $'struct,text,id,digits,brief,accents,cut_from\nshared,,1,01234…,ab,éé…,'
utrace convert --to ftrace forms.pack -o - >out
expect_match out 'members.*job_name="full"'
expect_match out 'reset of gpu0 failed'
utrace convert --to perfetto forms.pack -o out
expect_match out 'reset of gpu0 failed'
expect_match out 'flexed'
utrace report -i forms.pack >out
expect_match out record_numbers

# A schema names the values of a one-line record.
utrace schema export forms.pack | sed '/name: state,/s/}/, enum: {7: busy}}/' >named.yaml
shown --schema named.yaml forms.pack | diff <(sed s/state=7/state=busy/ c.expected) -
