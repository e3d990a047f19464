#!/bin/bash
# 1,000 dumps, of 20 processes that wrote at the same time, merge and pack under a limit of 256 open files.
# shellcheck source=tests/support/decode.sh
. "$UTRACE_SRC/tests/support/decode.sh"

for ((rank = 0; rank < 20; rank++)); do
    # Each dump repeats the newest records of the one before.
    for ((round = 0; round < 50; round++)); do
        ((round > 0)) || echo 'object log 0 4'
        printf 'text %d\n' $((2 * round)) $((2 * round + 1))
        echo save
    done | UTRACE_DIR=$WORK/dumps/$rank UTRACE_IDENTITY=rank=$rank record n17 &
done
wait
expect_equal "$(find dumps -name '*.utrace' | wc -l)" 1000

ulimit -n 256
expect_status 0 utrace decode dumps
expect_empty err
cut -d ' ' -f 1-2 out | sort -c
expect_equal "$(awk '$NF != next_of[$3]++ { wrong++ } END { print NR, wrong + 0 }' out)" '2000 0'

utrace pack -o all.utrace dumps
utrace decode all.utrace | cmp - out
