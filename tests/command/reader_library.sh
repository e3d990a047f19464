#!/bin/bash
# libutrace-reader as a client meets it: pkg-config, the header in C and C++, the exports and the sample.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need pkg-config nm
libs=$UTRACE_BUILD/.libs header=$UTRACE_SRC/include/utrace_reader.h
[[ -f $libs/libutrace-reader.so ]] || skip "the shared library is not built"

diff <(grep -o 'UtraceReader[A-Z][A-Za-z]*(' "$header" | tr -d '(' | sort) \
    <(nm -D --defined-only "$libs/libutrace-reader.so" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort)
if have g++; then g++ -std=c++11 -Wall -Wextra -pedantic -Werror -fsyntax-only -x c++ "$header"; fi

read -ra flags <<<"$CFLAGS $LDFLAGS $(pkg-config --define-variable=libdir="$libs" --define-variable=includedir="$UTRACE_SRC/include" \
    --cflags --libs "$UTRACE_BUILD/decoder/library/utrace-reader.pc")"
$CC -std=c99 -Wall -Wextra -Werror "$UTRACE_SRC/samples/reader/count.c" "${flags[@]}" -Wl,-rpath,"$libs" -o count

dump=$UTRACE_SRC/tests/formats/dump-1.utrace
expect_status 0 ./count "$dump" 'op == launch'
expect_equal "$(grep -vc 'a record of 27 bytes does not fit' err)" 0
expect_match out '^task: 1 rows, 17 columns$'
expect_match out '^padded: 0 rows'
expect_status 2 ./count "$dump" 'opp == launch'
expect_match err "^error: --where: no struct has a field 'opp'"
expect_status 1 ./count absent
expect_empty out
head -c -100 "$dump" >cut.utrace
expect_status 3 ./count cut.utrace
expect_match out '^task: 2 rows'
