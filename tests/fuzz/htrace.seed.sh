#!/bin/bash
set -euo pipefail
cd "$1"
PYTHONPATH=$UTRACE_SRC/tests/support python3 -B - <<'EOF'
from pathlib import Path
from htrace import *

kinds = [113, 1106, 1109, 1400, 1501, 1502, 2002, 2200, 2417, 2420, 3102, 4002, 4016, 5000]
values = [numbered("name", 300, -1, 258, "other\n", 6), numbered(1, 0x1010, 2**40, "text"), numbered(2, b"\x81\x01\x02")]
side = [stats(0, [1, 2], "mono"), symbol(0x1000, "function"), (6, numbered(1, numbered(5, 6))),
        (6, numbered(4, numbered(2))), (7, "6.6.0"), (8, numbered(7, "thread")), stats(1, [5, 9], "mono")]
for kind in kinds:
    events = [event(kind + n, kind, body, comm="task" * n, flags=n, tgid=n) for n, body in enumerate(values)]
    Path(f"kind-{kind}").write_bytes(b"\x0b" + record(side) + record([batch(0, events), batch(1, events[:1], 3)]))
whole = trace([batch(2, [mark(1, "a")])])
Path("sections").write_bytes(b"\x10" + whole[8:] + header(4, 0, bytes(32), content=1) + b"data" + whole)
Path("text").write_bytes(b"\x20# entries-in-buffer/entries-written: 2/3 #P:4\n"
                         b" a-1 (  1) [000] d..1 1.000001: x: y=1\n => f\n b-2 [001] 2.5: z\r\n")
EOF
