"""usage: torch_hang.py FOLDER

Jobs of four PyTorch ranks on gloo, in rows and columns of two, that know nothing of utrace. In each, rank 2 commits a
fault. Once all are stuck, a thread of each saves PyTorch's own flight recorder in FOLDER/FAULT/pickle and .../json.
"""

import contextlib
import os
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

os.environ.update(GLOO_SOCKET_IFNAME="lo", TORCH_FR_BUFFER_SIZE="10", OMP_NUM_THREADS="1")

import torch  # noqa: E402
import torch._inductor  # noqa: E402
import torch.distributed as dist  # noqa: E402

SIZE, LAST_STEP = 4, 5


def save_when_stuck(rank):
    recorder = torch._C._distributed_c10d
    while len(list(FOLDER.glob("arrived-*"))) < SIZE:
        time.sleep(0.05)
    time.sleep(3 if FAULT == "timeout" else 1)
    (FOLDER / "pickle" / f"trace_{rank}").write_bytes(recorder._dump_fr_trace())
    (FOLDER / "json" / f"rank{rank}.json").write_bytes(recorder._dump_fr_trace_json())
    (FOLDER / f"saved-{rank}").touch()
    while len(list(FOLDER.glob("saved-*"))) < SIZE:
        time.sleep(0.05)
    os._exit(0)


def average_gradients(row, is_faulty):
    if is_faulty and FAULT != "other_call":
        time.sleep(600)
    dist.all_reduce(torch.ones(8), group=row)


def report_loss(is_faulty):
    if FAULT == "other_call" and is_faulty:
        dist.broadcast(torch.ones(2, 3), src=0)
    else:
        dist.all_reduce(torch.ones(1))


def train(rank):
    dist.init_process_group("gloo", init_method=f"file://{FOLDER}/store", rank=rank, world_size=SIZE)
    rows = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3])]
    columns = [dist.new_group(ranks) for ranks in ([0, 2], [1, 3])]
    threading.Thread(target=save_when_stuck, args=(rank,)).start()
    for step in range(LAST_STEP + 1):
        if step == LAST_STEP:
            (FOLDER / f"arrived-{rank}").touch()
        if step == LAST_STEP and FAULT == "timeout":
            for group in dist.group.WORLD, rows[rank // 2], columns[rank % 2]:
                group._get_backend(torch.device("cpu"))._set_default_timeout(timedelta(seconds=1))
        is_faulty = rank == 2 and step == LAST_STEP
        average_gradients(rows[rank // 2], is_faulty)
        dist.all_gather([torch.ones(4), torch.ones(4)], torch.ones(4), group=columns[rank % 2])
        report_loss(is_faulty)


# Forked, so that PyTorch, and the compiler that saving a stack needs, are imported once.
for FAULT in "stall", "other_call", "timeout":
    FOLDER = Path(sys.argv[1]).absolute() / FAULT
    for name in "pickle", "json":
        (FOLDER / name).mkdir(parents=True)
    for number in range(SIZE):
        if os.fork() == 0:
            with contextlib.suppress(RuntimeError):
                train(number)
            time.sleep(60)
            os._exit(1)
    for _ in range(SIZE):
        os.wait()
