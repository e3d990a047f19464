#!/bin/bash
# A small core around a real ring, which lies in two segments and is also named in the file note.
corpus=$(cd "$1" && pwd)
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

make -s -C "$UTRACE_BUILD" tests/programs/puppet
UTRACE_BUDGET=1M expect_status 1 "$UTRACE_BUILD/tests/programs/puppet" "create queue 4" "submit queue 9" "group all" "exit 1"
python3 - rings/*.ring "$corpus/seed" <<'PYTHON'
import struct, sys

ring = open(sys.argv[1], "rb").read()
ring = ring[: struct.unpack_from("<I", ring, 12)[0] * struct.unpack_from("<I", ring, 44)[0]]
base, split = 0x10000000, len(ring) - 4096
files = struct.pack("<5Q", 1, 4096, base, base + len(ring), 0) + b"/none/h-1-0123456789abcdef.ring\0"
note = struct.pack("<3I8s", 5, len(files), 0x46494C45, b"CORE") + files
core = struct.pack("<16sHHI3QI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 3, 0, 0, 0)
offset = 64 + 3 * 56
for kind, address, size in (4, 0, len(note)), (1, base, split), (1, base + split, len(ring) - split):
    core += struct.pack("<2I6Q", kind, 6, offset, address, 0, size, size, 4)
    offset += size
open(sys.argv[2], "wb").write(core + note + ring)
PYTHON
cp "$UTRACE_SRC"/tests/formats/*.utrace "$corpus"
gzip -c "$UTRACE_SRC/tests/formats/dump-1.utrace" >"$corpus/dump.gz"
gzip -c "$UTRACE_SRC/tests/formats/ring-1.ring" >"$corpus/ring.gz"
