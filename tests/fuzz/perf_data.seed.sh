#!/bin/bash
set -euo pipefail
cd "$1"
PYTHONPATH=$UTRACE_SRC/tests/support python3 -B - <<'EOF'
from pathlib import Path
from perf_data import *


def linux(order):
    fields = BASIC | IDENTIFIER | CALLCHAIN | BRANCHES | READ | RAW | REGS | STACK
    made = Recording(order).event("a", fields, read_format=12, registers=0x1C0).event("", BASIC | IDENTIFIER, config=1)
    made.features.update({6: made.text("x86_64"), 11: made.pack("I", 2) + made.text("perf") + made.text("record")})
    made.mmap(0, 1 << 63, 1 << 30, "[kernel.kallsyms]_text", 1 << 63, mode=KERNEL)
    made.mmap(0, 3 << 62, 1 << 20, "/module.ko", mode=KERNEL)
    # With a real library mapped, and its build id, raw stacks are unwound by its rules.
    library = next(line.split()[-1] for line in open("/proc/self/maps") if "/libc." in line)
    notes = Path(library).read_bytes()
    made.build_id(library, notes[notes.index(b"\x14\0\0\0\3\0\0\0GNU\0") + 16:][:20].hex())
    made.mmap(1, 0x100000, 0x200000, library)
    made.comm(1, 1, "app")
    made.fork(2, 2, 1, 5)
    raw = made.words([2, 0x8010, 0x8000, 0x190000, 64] + [0x190000 + 0x4321 * n for n in range(8)] + [64])
    made.sample(1 << 63, pid=2, time=9, mode=KERNEL, chain=[IN_KERNEL, 1 << 63, 3 << 62], read=[1, 5, 100], branches=[(1, 2)], rest=raw)
    made.sample(0x190000, event=1)
    return made


def harmony():
    made = hiperf(BASIC | CALLCHAIN | SERVER_PIDS)
    made.features.update({195: made.words([1]), 197: made.pack("IIIIIQ", 1, 1, 0, 1, 5, 5 << 40 | 0x1108)})
    made.sample(0, chain=stack(0, 1) + stack(2), rest=made.words([2, 1, 2]))
    made.sample(0, time=9, rest=made.words([0, 3 << 23 | 5]))
    return made


packed = linux("<")
packed.compress(200)
for number, data in enumerate([linux("<").file(), linux(">").pipe(), packed.file(), harmony().file()]):
    for choice in range(9):
        Path(f"seed-{number}-{choice}").write_bytes(data + bytes([choice]))
EOF
