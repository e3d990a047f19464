"""Two ranks make each call of torch.distributed that gloo has, and print what they got."""

import datetime
import os
import sys
import time

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch.distributed.fsdp

meeting = sys.argv[1]
rank = int(os.fork() == 0)
other = 1 - rank
dist.init_process_group("gloo", init_method=f"file://{meeting}", rank=rank, world_size=2)
results = []


def values(count):
    results.append(torch.arange(count, dtype=torch.float32) + 10 * rank)
    return results[-1]


dist.all_reduce(values(3), dist.ReduceOp.MAX)
dist.broadcast(values(4).view(2, 2), 1)
dist.reduce(values(2), 0)
dist.all_gather([values(2), values(2)], values(2))
dist.all_gather_into_tensor(values(4), values(2))
dist.gather(values(1), [values(1), values(1)] if rank == 1 else None, 1)
dist.scatter(values(1), [values(1), values(1)] if rank == 0 else None, 0)
dist.reduce_scatter_tensor(values(2), values(4))
dist.all_to_all_single(values(2 + 4 * rank), values(4), [1 + 2 * rank] * 2, [1, 3])
dist.barrier()
dist.monitored_barrier()
results.append(functional.all_reduce(values(5), "sum", dist.group.WORLD) + 0)

# Rank 1 joins only once rank 0 has polled.
while rank == 1 and not os.path.exists(f"{meeting}-polled"):
    time.sleep(0.01)
work = dist.all_reduce(values(6), async_op=True)
work.is_completed()
open(f"{meeting}-polled", "w").close()
while not work.is_completed():
    time.sleep(0.01)
for work in [dist.isend(values(7), other, tag=5), dist.irecv(values(7), other, tag=5)]:
    work.wait()
if rank == 0:
    dist.send(values(8), 1)
else:
    dist.recv(values(8))

try:
    dist.all_reduce(torch.zeros(2, 2).t()[0].to_sparse(), dist.ReduceOp.MAX)
except (RuntimeError, ValueError):
    pass

results.append(torch.compile(lambda x: (dist.barrier(), dist.all_reduce(x), x + 1)[2], backend="eager")(values(9)))
model = torch.nn.Linear(4, 4)
torch.distributed.fsdp.fully_shard(model)
model(torch.ones(4)).sum().backward()

impatient = dist.new_group([0, 1])
dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=0.3), impatient)
if rank == 0:
    try:
        dist.all_reduce(values(11), group=impatient)
    except RuntimeError:
        results[-1] = torch.ones(1)
dist.barrier()

if rank == 0:
    os.wait()
print(rank, [result.tolist() for result in results], flush=True)
dist.destroy_process_group()
