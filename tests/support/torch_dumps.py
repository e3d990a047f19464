"""Made-up dumps of PyTorch's flight recorder, with the entries that its NCCL backend writes.

As a program, it writes a few into the folder that it is given.
"""

import json
import pickle
import sys
import time
from pathlib import Path

START_NS = time.time_ns() - 10**12
FRAMES = [
    {"name": "all_reduce", "filename": "/env/site-packages/torch/distributed/distributed_c10d.py", "line": 2806},
    {"name": "step", "filename": "/job/train.py", "line": 41},
    {"name": "<module>", "filename": "/job/train.py", "line": 90},
]


class Rank:
    def __init__(self, groups):
        self.groups, self.entries, self.counts = groups, [], {}

    def add(self, group, name, state="completed", sizes=(8,), joins_batch=False):
        is_p2p = name.split()[0] in ("send", "recv") or (joins_batch and self.entries[-1]["is_p2p"])
        self.counts[group, is_p2p] = self.counts.get((group, is_p2p), 0) + (not joins_batch)
        created = START_NS + 10**8 * len(self.entries)
        self.entries.append(
            {
                "frames": FRAMES,
                "record_id": len(self.entries),
                "process_group": (group, "default_pg" if group == "0" else "undefined"),
                "collective_seq_id": self.counts.get((group, False), 0),
                "p2p_seq_id": self.counts.get((group, True), 0),
                "profiling_name": f"nccl:{name}",
                "time_created_ns": created,
                "duration_ms": 0.25,
                "input_sizes": [list(sizes)],
                "input_dtypes": ["Float"],
                "output_sizes": [list(sizes)],
                "state": state,
                "time_discovered_started_ns": None if state == "scheduled" else created + 1000,
                "time_discovered_completed_ns": created + 2000 if state == "completed" else None,
                "retired": state == "completed",
                "timeout_ms": 600000,
                "is_p2p": is_p2p,
            }
        )

    def dump(self, kept=None):
        config = {
            name: {"name": name, "desc": "default_pg" if name == "0" else "undefined", "ranks": str(ranks)}
            for name, ranks in self.groups.items()
        }
        return {"version": "2.10", "pg_config": config, "entries": self.entries[-kept:] if kept else self.entries}


if __name__ == "__main__":
    rank = Rank({"0": [0, 1, 2], "1": [1, 2]})
    rank.add("0", "all_reduce")
    rank.add("1", "send 0->1", "scheduled")
    rank.add("1", "coalesced", "started", joins_batch=True)
    folder = Path(sys.argv[1])
    (folder / "json").write_text(json.dumps(rank.dump()))
    for protocol in 2, 4:
        (folder / f"pickle-{protocol}").write_bytes(pickle.dumps(rank.dump(), protocol))
