"""Fails each of a command's allocations in turn. It must give its usual answer, or say that it could not."""

import gzip
import itertools
import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE, BUILD = Path(os.environ["UTRACE_SRC"]), Path(os.environ["UTRACE_BUILD"])
sys.path.insert(0, str(SOURCE / "tests/support"))
from perf_data import hiperf, stack  # noqa: E402
from torch_dumps import Rank  # noqa: E402

if "-fsanitize=" in os.environ["CFLAGS"]:
    print("skipped: sanitizers change what this test observes")
    sys.exit(77)

work = tempfile.TemporaryDirectory()
os.chdir(work.name)
# On one core the commands start no threads, so their allocations come in one order.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
subprocess.run([*shlex.split(os.environ["CC"]), "-D_GNU_SOURCE", "-O1", "-shared", "-fPIC",
                SOURCE / "tests/programs/failing_malloc.c", "-o", "failing.so", "-ldl"], check=True)


def answer(arguments, failing):
    environment = dict(os.environ, LD_PRELOAD="./failing.so", FAILING_STACK=str(failing))
    return subprocess.run([BUILD / "utrace", *arguments], env=environment, capture_output=True, check=False)


def sweep(*arguments):
    usual = answer(arguments, 0)
    assert usual.returncode == 0 and usual.stdout, (arguments, usual.stderr)
    for failing in itertools.count(1):
        done = answer(arguments, failing)
        if not Path("failed").exists():
            break
        Path("failed").unlink()
        is_usual = (done.returncode, done.stdout) == (0, usual.stdout)
        is_told = done.returncode in (1, 2, 3) and done.stderr != usual.stderr
        assert is_usual or is_told, (arguments, failing, done.returncode, done.stderr)
    assert failing > 20, arguments


Path("job").mkdir()
for number, calls in enumerate([3, 2]):
    rank = Rank({"0": [0, 1]})
    for call in range(calls):
        rank.add("0", "all_reduce", "completed" if call < 2 else "started")
    Path(f"job/nccl_trace_rank_{number}").write_bytes(gzip.compress(pickle.dumps(rank.dump(None))))
sweep("explain", "job")

sweep("decode", SOURCE / "tests/formats/track-events-1.utrace")

# A slice that never ends, with its call site in a program that is there to be read.
subprocess.run([BUILD / "tests/programs/open_slice"], input=b"begin\nbegin\n", check=True,
               env=dict(os.environ, UTRACE_RING_DIR="rings", UTRACE_KEEP="always"))
sweep("explain", "--format", "json", "rings")

recording = hiperf()
recording.sample(0x1108, chain=stack(0, 1))
recording.compress(100)
Path("perf.data").write_bytes(recording.file())
sweep("report", "perf.data")
