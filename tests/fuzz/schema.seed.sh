#!/bin/bash
# Schemas, and the encoded layout that a generated header holds for the sample's struct `task`.
set -euo pipefail

cp "$UTRACE_SRC"/samples/schema/*.yaml "$UTRACE_SRC"/tests/formats/*.yaml "$1"
bytes=$("$UTRACE_BUILD/utrace" schema gen "$UTRACE_SRC/samples/schema/gpu.yaml" |
    sed -n '/void gpu_register_task/,/};/p' | grep -o 'x[0-9a-f][0-9a-f],' | tr -d ',\n')
printf '%b' "${bytes//x/\\x}" >"$1/layout"
