"""A training job with a common bug: one rank skips a bad batch, and with it a collective."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 1))
checkpoint_group = dist.new_group(group_desc="checkpoint")

for step in range(10):
    batch = torch.randn(8, 16)
    if dist.get_rank() == 2 and step == 7:
        batch[0, 0] = float("nan")
    if not batch.isnan().any():
        model(batch).square().mean().backward()
    dist.barrier(checkpoint_group)
