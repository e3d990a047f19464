#!/bin/bash
# The library linked (shared and static), preloaded, opened with dlopen, and absent; its exports; its headers.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need pkg-config nm readelf
if sanitized; then skip "clients are built without the sanitizers' runtime"; fi

libs=$UTRACE_BUILD/.libs
client=$UTRACE_SRC/tests/programs/linking_client.c
[[ -f $libs/libutrace.so ]] || skip "the shared library is not built"

flags() {
    pkg-config --define-variable=libdir="$libs" --define-variable=includedir="$UTRACE_SRC/include" "$@" \
        "$UTRACE_BUILD/runtime/utrace.pc"
}
read -ra include <<<"$(flags --cflags)"
read -ra shared <<<"$(flags --libs)"
read -ra static <<<"$(flags --libs --static)"

expect_records() {
    expect_status 0 "$@"
    expect_equal "$(cat out)" 'present 0 0'
    expect_empty err
    utrace decode dumps | cut -d' ' -f4- >records
    diff - records <<'END'
client sample: i64=-9223372036854775808 u64=0xffffffffffffffff i32=-3 u32=4 i16=-5 u16=0b110 i8=-7 u8='u' letter='c' text="text"
client arrays: a=[-9223372036854775808] b=[0xffffffffffffffff] c=[-3] d=[4] e=[-5] f=[0b110] g=[-7] h=[117, 99, 116, 101, 120, 116, 0]
client members: where=0x0 ratio=0.5 state=1 dims=[8, 1] name="abc" done=1
END
    rm -r dumps
}

$CC -O2 -fPIE -c "${include[@]}" "$client" -o client.o
$CC -pie client.o -ldl -o absent
expect_status 0 ./absent
expect_equal "$(cat out)" 'absent -5 -5'
[[ ! -e dumps && ! -e rings ]] || fail "something was recorded with no library"
expect_records env LD_PRELOAD="$libs/libutrace.so" ./absent

expect_status 0 ./absent "$libs/libutrace.so"
expect_equal "$(utrace decode --format json dumps | grep -c '"text":"\(first\|second\)"')" 2
rm -r dumps

for kind in -pie -no-pie; do
    $CC "$kind" -Wl,--as-needed client.o "${shared[@]}" -ldl -o linked
    expect_records env LD_LIBRARY_PATH="$libs" ./linked
done

if [[ -f $libs/libutrace.a ]] || leave_out "the static library is not built"; then
    $CC -Wl,--as-needed,--gc-sections client.o -Wl,-Bstatic "${static[@]}" -Wl,-Bdynamic -ldl -o archived
    expect_records ./archived
    $CC -static client.o "${static[@]}" -ldl -o static 2>/dev/null
    expect_records ./static
    # The client calls few of the functions, and a weak reference to any other must not be left null.
    $CC client.o -Wl,-Bstatic "${static[@]}" -Wl,-Bdynamic -ldl -o whole
    nm whole | awk '$2 ~ /[Tt]/ && $3 ~ /^Utrace/ { print $3 }' | sort >in_archive
    expect_equal "$(nm -g --defined-only "$libs/libutrace.a" | awk 'NF == 3 && $3 !~ /^(Utrace|ut_)/')" ''
fi

# Lazy binding saves all vector registers: with AVX-512, more than a small signal stack has to spare.
expect_no_lazy_binding() {
    $CC -O2 -fPIE -pie -fno-plt -Wl,-z,lazy "${include[@]}" "$UTRACE_SRC/tests/programs/signal_safe_client.c" "$@" -ldl -o lazy
    expect_status 134 env -u LD_BIND_NOW LD_DEBUG=bindings LD_LIBRARY_PATH="$libs" ./lazy
    expect_match err 'binding file'
    expect_equal "$(sed -n '/^set up$/,$p' err)" 'set up'
    expect_equal "$(utrace info --format json dumps | grep -c '"reason"')" 3
    rm -r dumps rings
}
expect_no_lazy_binding "${shared[@]}"
if [[ -f $libs/libutrace.a ]]; then
    expect_no_lazy_binding -Wl,--undefined=UtraceCreate "$libs/libutrace.a" -llz4 -pthread
fi

grep -o 'Utrace[A-Za-z_]*' "$UTRACE_SRC/runtime/libutrace.sym" | sort >promised
nm -D --defined-only "$libs/libutrace.so" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort | diff promised -
if [[ -f in_archive ]]; then expect_equal "$(comm -23 promised in_archive)" ''; fi
readelf -d "$libs/libutrace.so" >dynamic
expect_equal "$(grep NEEDED dynamic | grep -Ev 'lib(c|lz4|pthread|dl)\.so|ld-linux' || true)" ''
expect_match dynamic NODELETE
expect_no_match dynamic STATIC_TLS

warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror)
for compiler in gcc clang g++ clang++; do
    have "$compiler" || continue
    if [[ $compiler == *++ ]]; then language=c++ standards=(c++11 c++14 c++17 c++20); else language=c standards=(c99 c11 c17); fi
    for standard in "${standards[@]}"; do
        "$compiler" -x "$language" -std="$standard" "${warnings[@]}" "${include[@]}" -c "$client" -o strict.o
    done
    "$compiler" strict.o "${shared[@]}" -ldl -o strict
    expect_records env LD_LIBRARY_PATH="$libs" ./strict
    for header in atrace_types.h utrace_pub.h utrace_api.h; do
        echo "#include <$header>" | "$compiler" -x "$language" "${warnings[@]}" "${include[@]}" -fsyntax-only -
    done
done
