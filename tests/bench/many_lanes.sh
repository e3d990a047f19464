#!/bin/bash
# The merge at its hardest: a large job, all of whose lanes overlap in time.
# shellcheck source=tests/bench/common.sh
. "$UTRACE_SRC/tests/bench/common.sh"
# shellcheck source=tests/support/stranger.sh
. "$UTRACE_SRC/tests/support/stranger.sh"

echo "Decoding 1,000 processes of ten default lanes, with 1,000 nine-field records in each lane"
if ! has_stranger; then
    figure 'text' "skipped: Python's lz4 and xxhash modules are not installed"
    exit
fi
"$UTRACE_BUILD/tests/bench/many_lanes_input" 10 1000
mkdir job
run_python - dumps/*.utrace <<'PYTHON'
import struct, sys
from pathlib import Path
import stranger
from dump_editing import encode, patched, with_entries

blocks = list(stranger.blocks(Path(sys.argv[1]).read_bytes()))


def for_process(number, kind, body):
    if kind == stranger.PROCESS:
        return patched(patched(body, 0, "Q", number), 40, "I", number)
    if kind != stranger.ANCHORS:
        return body
    # As many as a process has that has run for long.
    _, *newest = max(struct.iter_unpack("<2Q3q", body))
    later = range(1000, 1000 + 322 - len(body) // 40)
    return body + b"".join(struct.pack("<2Q3q", n, *(value + n * 10**8 for value in newest)) for n in later)


for number in range(1, 1001):
    Path(f"job/{number}.utrace").write_bytes(encode(with_entries(blocks, lambda *entry: for_process(number, *entry))))
PYTHON

expect_equal "$(utrace decode job | wc -l)" 10000000
race 2 'utrace decode job'
figure 'text, ten million records in 10,000 lanes' "$(calculate "${BEST[0]} * 100" 0) ns/record"
figure 'peak memory' "$(peak_mib utrace decode job) MiB" 'under 64 MiB'
