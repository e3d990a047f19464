#!/bin/bash
# The sample's dump decodes, names and all, with no schema file, and gives its schema back.
# shellcheck source=tests/support/common.sh
source "$UTRACE_SRC/tests/support/common.sh"

dump=$("$UTRACE_BUILD/samples/schema/driver")
utrace decode "$dump" | cut -d ' ' -f 4- | diff - <(
    cat <<'RECORDS'
queue task: id=1 op=copy grid={x=0 y=0 z=0} address=0x7f0012345000 kernel=""
queue completion: id=1 status=done elapsed=0.25ms
queue task: id=2 op=launch grid={x=8 y=1 z=1} address=0x7f0012345000 kernel="gemm"
queue completion: id=2 status=done elapsed=0.5ms
queue task: id=3 op=launch grid={x=64 y=4 z=1} address=0x0 kernel="softmax"
queue completion: id=3 status=retried|fault elapsed=0.75ms
RECORDS
)

# The header's wrappers are not the call site.
utrace decode --call-site "$dump" >out
expect_match out 'driver\+0x'
expect_no_match out 'gpu_submit|UtraceTrySubmit'

utrace schema gen "$UTRACE_SRC/samples/schema/gpu.yaml" -o gpu.h
utrace schema export "$dump" | sed '/^objects:/,$d' | utrace schema gen --prefix gpu - | diff - gpu.h

# Without the library it runs, and records nothing.
rm -r "$UTRACE_DIR"
$CC -I. -I"$UTRACE_SRC/include" "$UTRACE_SRC/samples/schema/driver.c" -o bare
expect_status 0 ./bare
expect_empty out
expect_empty err
[[ ! -e $UTRACE_DIR ]]
