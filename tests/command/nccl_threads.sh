#!/bin/bash
# The NCCL plug-in under ThreadSanitizer: four ranks in one process, each with two threads.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

compile=("$CC" -std=gnu11 -D_GNU_SOURCE -O1 -g -fsanitize=thread -I"$UTRACE_SRC" -I"$UTRACE_SRC/include" -I"$UTRACE_BUILD")
# shellcheck disable=SC2068 # CC may be several words.
${compile[@]} -shared -fPIC -o plugin.so "$UTRACE_SRC"/runtime/adapters/nccl/*.c \
    -Wl,--no-as-needed,-rpath,"$UTRACE_BUILD/.libs" "$UTRACE_BUILD/.libs/libutrace.so"
# shellcheck disable=SC2068
${compile[@]} -o host "$UTRACE_SRC/tests/programs/nccl_host.c"

for version in 4 5; do
    # Older sanitizers cannot place their memory when addresses are as random as newer kernels make them.
    NCCL_PROFILER_PLUGIN=$PWD/plugin.so TSAN_OPTIONS=halt_on_error=1 \
        expect_status 137 setarch -R ./host "$version" 3000 none 0 1 2 3 2>/dev/null
    expect_empty err
done
expect_equal "$(utrace decode --where 'seq == 6000' "$UTRACE_RING_DIR" | grep -c 'phase=finished')" 8
echo "ThreadSanitizer found nothing in the NCCL plug-in"
