"""usage: htrace_generate.py FILE EVENTS

Writes a hiprofiler trace with a busy device's mix of events, on 8 CPUs, in batches of about a page. EVENTS is
rounded up to a multiple of 20,000.
"""
import hashlib
import os
import random
import sys

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from htrace import batch, event, header, numbered, record, stats, symbol, varint

CPUS, BATCH, BATCHES = 8, 50, 400
KERNEL = 0xFFFFFFC010000000
# One round of batches is encoded, then repeated with other high bytes in each event's time.
ROUND_SHIFT, FIRST_ROUND = 28, 0x1A5A5A
generator = random.Random(1)
threads = [(f"{name}:{n}", generator.randrange(100, 32768))
           for name in ("kworker/u16", "RenderThread", "binder", "npu_worker") for n in range(16)]


def random_event(time_ns, cpu):
    (comm, pid), (other, other_pid) = generator.sample(threads, 2)
    address = KERNEL + generator.randrange(100000 * 256)
    kind, values = generator.choices([
        (2417, (comm, pid, 120, generator.choice((0, 1, 2, 256)), other, other_pid, 110)),
        (2422, (other, other_pid, 120, 1, cpu)),
        (1109, (address, f"B|{pid}|H:Submit command buffer {generator.randrange(9999)}\n")),
        (1109, (address, f"E|{pid}|\n")),
        (2005, (2**32 - 1, cpu)),
        (1502, (generator.randrange(10),)),
        (1500, (generator.randrange(200), "arch_timer")),
        (113, (generator.randrange(2**24), 4336, other_pid, 0, 0, 3, 16)),
        (4002, (other_pid, address, 1)),
    ], weights=(30, 25, 10, 10, 10, 5, 4, 4, 2))[0]
    return event(time_ns, kind, numbered(*values), pid, comm, pid, generator.randrange(16), 2)


def random_batch(number):
    cpu, start = number % CPUS, (FIRST_ROUND << ROUND_SHIFT) + number // CPUS * BATCH * 10000
    times = sorted(start + generator.randrange(BATCH * 10000) for _ in range(BATCH))
    return record([batch(cpu, [random_event(time_ns, cpu) for time_ns in times])])


pieces = b"".join(map(random_batch, range(BATCHES))).split(varint(FIRST_ROUND))
assert len(pieces) == BATCH * BATCHES + 1
rounds = -(-int(sys.argv[2]) // (BATCH * BATCHES))
symbols = [symbol(KERNEL + 256 * n, f"kernel_function_{n}") for n in range(100000)]
digest = hashlib.sha256()
with open(sys.argv[1], "wb") as file:
    def write(data):
        digest.update(data)
        file.write(data)

    file.seek(1024)
    write(record([stats(0, [0] * CPUS)] + symbols))
    for number in range(rounds):
        write(varint(FIRST_ROUND + number).join(pieces))
    write(record([stats(1, [rounds * BATCH * BATCHES // CPUS] * CPUS)]))
    length = file.tell() - 1024
    file.seek(0)
    file.write(header(length, rounds * BATCHES + 2, digest.digest()))
