# shellcheck shell=bash
# Shared by the tests of `utrace decode` and `utrace pack`.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

# record [HOST] <SCRIPT: see tests/programs/record_script.c.
record() {
    "$UTRACE_BUILD/tests/programs/record_script" "$@"
}

# contents ARGUMENT...: the lines of `utrace decode` for one process, from the object's name on.
contents() {
    utrace decode "$@" | cut -d ' ' -f 4-
}

# json FILTER ARGUMENT...: the filter's result for each record, joined by spaces.
json() {
    utrace decode --format json "${@:2}" | jq -c "$1" | paste -s -d ' '
}

# sql QUERY ARGUMENT...: runs the query on the CSV, loaded as the table `t`. The import must be silent.
sql() {
    utrace decode --format csv "${@:2}" >table.csv
    sqlite3 :memory: '.import --csv table.csv t' "$1" 2>&1
}

# refused REGEX ARGUMENT...
refused() {
    expect_status 2 utrace decode "${@:2}"
    expect_match err "$1"
    expect_empty out
}
