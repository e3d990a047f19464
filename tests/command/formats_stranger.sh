#!/bin/bash
# A reader that was written from docs/formats.md finds the same records, fields and times as `utrace decode`.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"
need_stranger

compare() {
    run_python "$UTRACE_SRC/tests/command/formats_compare.py" "$@"
}

for sample in "$UTRACE_SRC"/tests/formats/*.{utrace,ring}; do
    compare "$sample"
done

programs=$UTRACE_BUILD/tests/programs
[[ -x $programs/format_sample ]] || exit 0
UTRACE_BUDGET=64K "$programs/format_sample"
UTRACE_BUDGET=128K "$programs/format_sample"
UTRACE_BUDGET=1M "$programs/format_sample"
UTRACE_BUDGET=4M UTRACE_KEEP=always "$programs/timeline" extras
UTRACE_BUDGET=4M expect_status 137 "$programs/timeline" wrap
compare rings/*.ring
compare dumps/*.utrace
cat dumps/*.utrace >joined
compare joined rings/*.ring
