#!/bin/bash
# The sample ring files as they are, and the first as the pieces that tests/fuzz/ring.c reads: whole, cut, and as in a core.
set -eu
cp "$UTRACE_SRC"/tests/formats/*.ring "$1"
python3 - "$1" <<'PYTHON'
import re, struct, sys
from pathlib import Path

corpus = Path(sys.argv[1])
ring = (corpus / "ring-1.ring").read_bytes()
runs = re.finditer(rb"[^\0](?:\0{0,40}[^\0])*", ring)
pieces = b"".join(struct.pack("<2H", run.start(), len(run[0])) + run[0] for run in runs)
for name, first in ("whole", 0), ("cut", 22), ("core", 0x40):
    (corpus / name).write_bytes(bytes([first]) + pieces)
PYTHON
