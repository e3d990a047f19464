"""usage: torchrun --nproc-per-node 4 torch_job.py [FAULT]

Trains with DDP, and sums a metric in two subgroups. In step 3, rank 2 has the FAULT: stall, skip, shape or kill.
It knows nothing of utrace.
"""

import datetime
import os
import signal
import sys
import time

import torch
import torch.distributed as dist

fault = sys.argv[1] if len(sys.argv) > 1 else None
dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=120))
rank = dist.get_rank()
teams = [dist.new_group([0, 1, 2]), dist.new_group([1, 2, 3])]
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(
    torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
)

for step in range(6):
    strikes = fault if rank == 2 and step == 3 else None
    model.zero_grad()
    loss = model(torch.randn(8, 16)).square().mean()
    loss.backward()  # line: backward
    with torch.no_grad():
        for parameter in model.parameters():
            parameter -= 0.1 * parameter.grad
    if strikes == "stall":
        time.sleep(600)
    if strikes == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    metric = loss.detach().repeat(6 if strikes == "shape" else 4)
    if rank != 3 and strikes != "skip":
        dist.all_reduce(metric, group=teams[0])  # line: metric
    if rank != 0:
        dist.barrier(group=teams[1])  # line: barrier

if rank == 0:
    print("loss", loss.item().hex(), metric[0].item().hex())
dist.destroy_process_group()
