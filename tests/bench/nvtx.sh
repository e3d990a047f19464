#!/bin/bash
# What libutrace-nvtx.so makes NVTX's calls cost.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "NVTX, and its multiple of the floor"
NVTX_INJECTION64_PATH=$UTRACE_BUILD/.libs/libutrace-nvtx.so "$UTRACE_BUILD/tests/bench/nvtx_ranges"
