"""Times two ranks on gloo with and without utrace.torch, in turns within one job."""

import os
import statistics
import time

import torch
import torch.distributed as dist

rank = int(os.fork() == 0)
import utrace.torch.hook as hooks  # noqa: E402

made = []
plain_work = {name: vars(dist.Work)[name] for name in ("wait", "is_completed", "get_future")}
hooks.Hook.__new__ = lambda cls, *_: made.append(object.__new__(cls)) or made[-1]
torch.set_num_threads(1)
dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/meeting", rank=rank, world_size=2)
(hook,) = made
hooked_work = {name: vars(dist.Work)[name] for name in plain_work}


def switch(is_on):
    if hook.library.m:
        hook.library._destroy()
    if is_on:
        hook.register()
    for name, method in (hooked_work if is_on else plain_work).items():
        setattr(dist.Work, name, method)


def compare(work, count, rounds, clock):
    times = {False: [], True: []}
    for round_ in range(2 * rounds):
        is_on = round_ % 4 in (1, 2)
        switch(is_on)
        work()
        start = clock()
        for _ in range(count):
            work()
        times[is_on].append((clock() - start) / count)
    plain = statistics.median(times[False])
    return plain, statistics.median(on - off for on, off in zip(times[True], times[False]))


tensor = torch.zeros(16)
call, call_added = compare(lambda: dist.all_reduce(tensor), 200, 10, time.process_time)

layer = torch.nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.TransformerEncoder(layer, 2))
batch = torch.randn(8, 32, 128)


def train():
    model.zero_grad()
    model(batch).square().mean().backward()
    with torch.no_grad():
        torch._foreach_add_(list(model.parameters()), [p.grad for p in model.parameters()], alpha=-0.01)


step, step_added = compare(train, 5, 60, time.perf_counter)
if rank == 0:
    print(f"{call_added * 1e6:.0f} us, {call_added / call:.2f} of {call * 1e6:.0f} us")
    print(f"{100 * step_added / step:.1f}% of {step * 1e3:.1f} ms")
    os.wait()
dist.destroy_process_group()
