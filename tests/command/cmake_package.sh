#!/bin/bash
# samples/cmake, copied out of the tree, builds its driver in each way of linking against a moved installation.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need cmake nm readelf
if sanitized; then skip "clients are built without the sanitizers' runtime"; fi

# What `make install` would give, without its relinking.
staged() {
    echo "$WORK/stage$(sed -n "s/^file(RELATIVE_PATH _utrace_$1 \"\(.*\)\" \"\(.*\)\")/\\$2/p" "$UTRACE_BUILD/runtime/cmake/utraceConfig.cmake")"
}
libdir=$(staged bindir 1) bindir=$(staged bindir 2) includedir=$(staged includedir 2)
mkdir -p "$libdir/cmake/utrace" "$bindir" "$includedir"
cp "$UTRACE_BUILD"/runtime/cmake/*.cmake "$libdir/cmake/utrace"
cp "$UTRACE_SRC"/include/*.h "$includedir"
cp -P "$UTRACE_BUILD"/.libs/libutrace.{so*,[a]*} "$libdir" 2>/dev/null || [[ -f $libdir/libutrace.so ]]
ln -s "$UTRACE_BUILD/utrace" "$bindir/utrace"
cp -r "$UTRACE_SRC/samples/cmake" "the project"
chmod -R u+w "the project"

build() {
    rm -rf dumps
    expect_status 0 env -u CFLAGS -u LDFLAGS -u MAKEFLAGS cmake -S "the project" -B build -DLINKING="$1" \
        -Dutrace_DIR="$libdir/cmake/utrace" -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--as-needed
    expect_status 0 env -u MAKEFLAGS cmake --build build
}

expect_records() {
    utrace decode "$("$@" build/program)" | cut -d' ' -f4- | diff - <(
        echo 'queue launch: fence=41 kernel="gemm"'
        echo 'queue hw_cqe: fence=41 valid=1 queue=5 status=HW_FAULT credits=-3 callback=on_completion'
        echo 'queue: fence 41 faulted on queue 5'
    )
}

build utrace
expect_records env

build headers
expect_equal "$(build/program)" ''
expect_records env LD_PRELOAD="$libdir/libutrace.so"

build strong
expect_records env
nm -D build/libdriver.so >symbols
expect_match symbols ' U UtraceSiteRecord'
expect_no_match symbols ' w Utrace'
# shellcheck disable=SC2086
expect_status 1 $CC -DUTRACE_STRONG -I"$includedir" "$UTRACE_SRC/samples/record/record.c"
expect_match err 'undefined reference to .UtraceCreate'

if [[ -f $libdir/libutrace.a ]] || leave_out "the static library is not built"; then
    build static
    expect_records env
    nm -D build/libdriver.so >symbols
    expect_no_match symbols ' (Utrace|ut_)'
    readelf -d build/libdriver.so >dynamic
    expect_no_match dynamic 'libutrace'
    expect_match dynamic NODELETE
fi

# A changed schema is generated again, and then no longer agrees with the struct.
sed -i 's/name: fence, type: uint64/name: fence, type: int64/' "the project/cqe.yaml"
touch -d '2 seconds' "the project/cqe.yaml"
expect_status 2 env -u MAKEFLAGS cmake --build build
expect_match err ASSERT_LAYOUT

version=$(sed -n 's/^set(PACKAGE_VERSION "\(.*\)")/\1/p' "$libdir/cmake/utrace/utraceConfigVersion.cmake")
echo 'UTRACE_VERSION_STRING UTRACE_VERSION_MAJOR UTRACE_VERSION_MINOR UTRACE_VERSION_PATCH' |
    $CC -E -P -I"$includedir" -include utrace.h - | tail -n 1 >out
expect_equal "$(cat out)" "\"$version\" ${version//./ }"
