#!/bin/bash
# Spans, clocks and the role fault_address go from a schema through a generated header into a dump, and back.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

cat >gpu.yaml <<'EOF'
structs:
  map: {fields: [{name: address, type: uint64, show: hex}, {name: bytes, type: uint32}]}
  unmap: {label: "un\"map??/", fields: [{name: address, type: uint64, show: hex}, {name: ticks, type: uint64, clock: gpu0}]}
  fault: {fields: [{name: address, type: uint64, role: fault_address}]}
spans:
  "buf*/fer": {begin: map, end: unmap, key: address, range: [address, bytes]}
EOF
cat >driver.c <<'EOF'
#include <stdio.h>
#include <string.h>
#include "gpu.h"

int main(void)
{
    const TraHandle queue = gpu_create_object(TRACER_TYPE_SCHEDULE, "queue", NULL);
    const struct gpu_map first = {0x1000, 64}, second = {0x2000, 64};
    const struct gpu_unmap unmap = {0x1000, 0};
    char name[300] = {0};
    gpu_submit_map(queue, &first);
    gpu_submit_map(queue, &second);
    gpu_submit_unmap(queue, &unmap);
    if (!UtraceClockSync)
        return 0;
    memset(name, 'x', sizeof name - 1);
    if (UtraceDeclareSpan(NULL, "a", "b", "c") == 0 || UtraceDeclareSpan("s", "a", "a", "c") == 0 ||
        UtraceDeclareSpan("s", name, "b", "c") == 0 || UtraceDeclareRangeSpan("s", "a", "b", "c", NULL, "d") == 0 ||
        UtraceClockSync(NULL, 0) == 0 || UtraceClockSync(name, 0) == 0)
        return 1;
    int clocks = 0;
    do
        sprintf(name, "gpu%d", clocks);
    while (UtraceClockSync(name, 1) == 0 && UtraceClockSync(name, 2) == 0 && ++clocks < 100);
    printf("%d: %s\n", clocks, UtraceLastError());
    return UtraceSave(TRACER_TYPE_SCHEDULE, true);
}
EOF
utrace schema gen gpu.yaml -o gpu.h
read -ra compile <<<"$CC $CFLAGS -std=c99 -Wall -Wextra -Werror -I$UTRACE_SRC/include driver.c"
"${compile[@]}" -o bare
./bare
"${compile[@]}" -o driver -Wl,--no-as-needed -L"$UTRACE_BUILD/.libs" -lutrace -Wl,-rpath,"$UTRACE_BUILD/.libs"
expect_status 0 ./driver
expect_match out '^64: .*at most 64'

expect_status 0 utrace spans dumps
expect_match out '^buf\*/fer +1 +1 +0 +0 '
utrace schema export dumps >exported.yaml
expect_match exported.yaml 'name: ticks, type: uint64, clock: gpu0'
expect_match exported.yaml 'role: fault_address'
expect_match exported.yaml 'key: address, range: \[address, bytes\]'
utrace spans --schema exported.yaml dumps | diff - out

# refused SED_SCRIPT MESSAGE
refused() {
    sed "$1" gpu.yaml >bad.yaml
    expect_status 1 utrace schema gen bad.yaml
    expect_match err "$2"
}
refused 's/begin: map/begin: mapp/' "bad.yaml:6:3: .*no struct 'mapp'; did you mean 'map'"
refused 's/key: address/key: adress/' "bad.yaml:6:.*no field 'adress'; did you mean 'address'"
refused 's/, bytes]/, byte]/' "no field 'byte'; did you mean 'bytes'"
refused 's/uint64, clock/float64, clock/' "'clock' needs a single integer"
