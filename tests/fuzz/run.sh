#!/bin/bash
# usage: tests/fuzz/run.sh BUILD SECONDS [TARGET...]
# Runs libFuzzer targets (tests/fuzz/TARGET.c; all by default) for SECONDS each. BUILD is a finished build from
#   configure CC=clang CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
# tests/fuzz/TARGET.seed.sh, if there is one, fills the folder named by its argument with first inputs.
set -euo pipefail

UTRACE_SRC=$(cd "$(dirname "$0")/../.." && pwd)
UTRACE_BUILD=$(cd "$1" && pwd)
export UTRACE_SRC UTRACE_BUILD
seconds=$2
shift 2
targets=("$@")
if ((${#targets[@]} == 0)); then
    for source in "$UTRACE_SRC"/tests/fuzz/*.c; do targets+=("$(basename "$source" .c)"); done
fi

for target in "${targets[@]}"; do
    folder=$UTRACE_BUILD/fuzz/$target
    mkdir -p "$folder/corpus"
    (cd "$UTRACE_BUILD" && ./libtool --silent --tag=CC --mode=link clang -std=gnu11 -D_GNU_SOURCE -O1 -g \
        -fsanitize=address,undefined,fuzzer -fno-sanitize-recover=all -I"$UTRACE_SRC" -I"$UTRACE_SRC/include" -I. \
        "$UTRACE_SRC/tests/fuzz/$target.c" libanalysis.la libexport.la libreader.la libschematools.la libsupport.la \
        libsnapshot.la libschema.la -o "$folder/fuzz")
    seed=$UTRACE_SRC/tests/fuzz/$target.seed.sh
    if [[ -f $seed ]]; then bash "$seed" "$folder/corpus"; fi
    if ! "$folder/fuzz" -max_total_time="$seconds" -timeout=30 -malloc_limit_mb=512 -close_fd_mask=3 \
        -artifact_prefix="$folder/" "$folder/corpus" 2>"$folder/log"; then
        tail -n 60 "$folder/log"
        exit 1
    fi
    echo "fuzz $target: $(tail -n 1 "$folder/log")"
done
