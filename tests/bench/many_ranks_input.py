"""usage: many_ranks_input.py DUMP RANKS FOLDER. Copies a dump for each rank of a job, into ten subfolders."""
import random
import struct
import sys
from pathlib import Path

import stranger
from dump_editing import encode, patched, with_entries

blocks = list(stranger.blocks(Path(sys.argv[1]).read_bytes()))
ranks, folder = int(sys.argv[2]), Path(sys.argv[3])
chance = random.Random(1)


def as_rank(rank, late_ns, kind, body):
    if kind == stranger.PROCESS:
        names = struct.pack("40s72s", b"boot-%d" % (rank // 8), b"node%d" % (rank // 8))
        return patched(patched(body, 0, "Q", rank + 1), 40, "I", 1000 + rank % 8)[:56] + names + body[168:]
    if kind == stranger.PAIR and body.startswith(b"rank\0"):
        return b"rank\0%d\0" % rank
    if kind == stranger.ANCHORS:
        return b"".join(struct.pack("<2Q3q", number, counter, *(time + late_ns for time in times))
                        for number, counter, *times in struct.iter_unpack("<2Q3q", body))
    return body


for tenth in range(10):
    (folder / str(tenth)).mkdir(parents=True)
for rank in range(ranks):
    # The ranks overlap in time, and take their turns in no fixed order.
    late_ns = chance.randrange(2000)
    dump = encode(with_entries(blocks, lambda kind, body: as_rank(rank, late_ns, kind, body)))  # noqa: B023
    (folder / str(rank * 10 // ranks) / f"{rank}.utrace").write_bytes(dump)
