#!/bin/bash
# usage: list_skips.sh BUILD
# Prints "TEST: REASON" for each skip of the last `make check` in BUILD.
set -euo pipefail

cd "$1"
{ grep -ra --include='*.log' '^why skipped: ' tests || true; } | sed 's/\.log:why skipped//' | sort
