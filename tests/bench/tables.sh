#!/bin/bash
# Typed tables: into polars against the way through JSON, and into SQLite against text.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

UTRACE_DIR=$WORK/one UTRACE_BUDGET=256M "$UTRACE_BUILD/tests/bench/decode_input" 1

echo "A million nine-field records as typed tables, on one core"
race 3 'utrace decode one' 'utrace convert --to sqlite -o one.db one'
figure 'SQLite' "$(calculate "1 / ${BEST[1]}") million records/s" '0.5 million,'
figure 'SQLite against text' "$(calculate "${BEST[0]} / ${BEST[1]}")x" 'or 0.25x'
if [[ -z ${UTRACE_TEST_PYTHON:-} ]]; then
    echo "For polars, set UTRACE_TEST_PYTHON to a Python that has it and pyarrow."
    exit
fi

export PYTHONPATH=$UTRACE_SRC/python LD_LIBRARY_PATH=$UTRACE_BUILD/.libs PYTHONDONTWRITEBYTECODE=1
read -r table json mib < <(taskset -c 0 "$UTRACE_TEST_PYTHON" "$UTRACE_SRC/tests/bench/tables_polars.py" one)
figure 'into polars' "$(calculate "$table * 1000" 0) ns/record"
figure 'into polars through decode --format json' "$(calculate "$json * 1000" 0) ns/record"
figure 'tables against JSON' "$(calculate "$json / $table" 1)x" '5x or more'
figure "memory beside the consumer's" "$mib MiB" 'under 64 MiB'
