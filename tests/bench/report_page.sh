#!/bin/bash
# How long a search takes to redraw a page of 100,000 frames, from the key to the painted picture.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "utrace report --html: a search in 100,000 frames"
python3 -B "$UTRACE_SRC/tests/bench/report_page.py" | while IFS='|' read -r label measured target; do
    if [[ $measured ]]; then figure "$label" "$measured" "$target"; else echo "$label"; fi
done
