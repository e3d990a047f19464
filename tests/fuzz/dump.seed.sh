#!/bin/bash
# The sample dumps and two of crashes, as they are and, if Python can unpack them, as the pieces that
# tests/fuzz/dump.c reads.
corpus=$(cd "$1" && pwd)
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"

make -s -C "$UTRACE_BUILD" tests/programs/explain_host
export WITH_SPANS=1 UTRACE_CRASH=1 ASAN_OPTIONS=handle_segv=0
for trouble in freed overrun; do
    # The inner shell keeps its word of the planted crash out of the fuzzer's log.
    expect_status 139 bash -c '"$@"; exit' - "$UTRACE_BUILD/tests/programs/explain_host" "$trouble"
done
seeds=("$UTRACE_SRC"/tests/formats/*.utrace dumps/*.utrace)
cp "${seeds[@]}" "$corpus"
has_stranger || exit 0
run_python - "$corpus" "${seeds[@]}" <<'PYTHON'
import struct, sys
from pathlib import Path
import stranger

STARTS_A_DUMP = 32


def pieces(path, dump_id):
    for block in stranger.blocks(path.read_bytes()):
        options = 0 if block.index else STARTS_A_DUMP
        head = block.kind, options, len(block.content), dump_id, block.lane_id, block.count, block.first
        yield struct.pack("<2BH2BHQ", *head) + block.content


for path in map(Path, sys.argv[2:]):
    first, second = list(pieces(path, 1)), list(pieces(path, 2))
    Path(sys.argv[1], path.stem + "-whole").write_bytes(b"".join(first))
    Path(sys.argv[1], path.stem + "-cut-twice").write_bytes(b"".join(first[:-1] + second[:3]))
PYTHON
