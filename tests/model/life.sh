#!/bin/bash
# Fork and exit keep their promises in every order of the model, and break one without any of the safeguards.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
need spin
if sanitized; then skip "no code of ours runs here"; fi

cp "$UTRACE_SRC/tests/model/life.pml" .
spin -a life.pml >spin.log || fail "$(cat spin.log)"
$CC -w -DSAFETY -DNOREDUCE -DPRINTF -o pan pan.c
./pan -E -m100000 -w20 >result
expect_match result 'errors: 0$'
expect_no_match result 'not completed|too small'
safeguards=$(sed -n '/^mtype = {/,/}/p' life.pml | grep -oE '[a-z_]+' | grep -vxE 'mtype|nothing' | sort | xargs)
expect_equal "$(awk '/^broken without/ { print $3 }' result | sort -u | xargs)" "$safeguards"
echo "holds in $(awk '/states, stored/ { print $1 }' result) states, and fails without any of: $safeguards"
