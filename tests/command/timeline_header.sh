#!/bin/bash
# utrace_perfetto.h compiles cleanly and works as C and as C++, and the library exports the ABI and no more.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
libraries=$UTRACE_BUILD/.libs
[[ -f $libraries/libutrace-perfetto.so ]] || skip "no shared library was built"
read -ra compiler <<<"$CC $CFLAGS $LDFLAGS"

standards=(c99 c17)
if "${compiler[@]}" -x c++ -fsyntax-only - <<<'#include <initializer_list>' 2>/dev/null; then
    standards+=(c++11 c++20)
fi
for standard in "${standards[@]}"; do
    "${compiler[@]}" -x "${standard%%[0-9]*}" -std="$standard" -Wall -Wextra -Wconversion -pedantic -Werror \
        -I"$UTRACE_SRC/include" "$UTRACE_SRC/tests/programs/timeline_macros.c" -o macros \
        -L"$libraries" -lutrace-perfetto -lstdc++ -Wl,-rpath-link,"$libraries"
    LD_LIBRARY_PATH=$libraries ./macros word
    utrace decode dumps >events
    expect_equal "$(cut -d' ' -f5 events | xargs)" 'begin: instant: counter: counter: end:'
    expect_match events 'name="all" track="queue" b=true i=-2 u=2 h=0xff d=2(\.0)? s="word" flows=\[0x1\]'
    expect_match events 'track="load" value=0.5'
    rm -r dumps
done

need nm
exported() {
    nm -D --defined-only "$libraries/$1" | sed -nE 's/^[0-9a-f]+ [TDB] ([A-Za-z][A-Za-z_]*).*/\1/p' | sort
}
expect_equal "$(exported libutrace-perfetto.so | grep -i perfetto)" \
    "$(grep -oE '[Pp]erfetto[A-Za-z_]+;' "$UTRACE_SRC/runtime/adapters/perfetto/libutrace-perfetto.sym" | tr -d ';' | sort)"
expect_equal "$(exported libutrace-perfetto.so | grep -ci perfetto)" 29
expect_equal "$(exported libutrace.so | grep -ci perfetto || true)" 0
