#!/bin/bash
# usage: run_test.sh COMMAND...
# Runs one test for `make check`, under a time limit. A test that left out any of its cases has not passed: it
# ends as skipped, with a line "why skipped: ..." for each reason. Tests tell of a skip in a line
# "skipped: REASON", or as `unittest -v` does.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT
timeout 600 "$@" >"$output" 2>&1
status=$?
cat "$output"
((status == 0 || status == 77)) || exit "$status"

reasons=$(sed -En -e 's/^(.* \.\.\. )?skipped: (.*)/\2/p' -e "s/^(.* \.\.\. )?skipped ['\"](.*)['\"]$/\2/p" "$output" | sort -u)
if [[ -z $reasons ]]; then
    ((status == 77)) || grep -aq '^OK (.*skipped=' "$output" || exit 0
    reasons='it gave no reason'
fi
while read -r reason; do echo "why skipped: $reason"; done <<<"$reasons"
exit 77
