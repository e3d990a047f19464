#!/bin/bash
# What libnccl-profiler-utrace.so adds to a collective.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"

echo "The NCCL plug-in's calls for one collective"
NCCL_PROFILER_PLUGIN=$UTRACE_BUILD/.libs/libnccl-profiler-utrace.so "$UTRACE_BUILD/tests/bench/nccl_events"
