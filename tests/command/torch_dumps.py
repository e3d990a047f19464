"""Dumps of PyTorch's flight recorder as inputs: made-up ones of its NCCL backend, odd ones, and real ones of gloo."""

import gzip
import json
import os
import pickle
import pickletools
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(os.environ["UTRACE_SRC"])
sys.path.insert(0, str(SOURCE / "tests/support"))
from torch_dumps import Rank  # noqa: E402

UTRACE = Path(os.environ["UTRACE_BUILD"]) / "utrace"
work = tempfile.TemporaryDirectory()
os.chdir(work.name)


def utrace(*arguments, status=0):
    done = subprocess.run([UTRACE, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, (arguments, done.returncode, done.stderr)
    return done


def verdicts(folder, status=0):
    return [json.loads(line) for line in utrace("diagnose", "--format", "json", folder, status=status).stdout.splitlines()]


def suspects(folder, status=0):
    return sorted({(s["rank"], s["reason"]) for verdict in verdicts(folder, status) for s in verdict["suspects"]})


def save(folder, ranks, kept=None, name="nccl_trace_rank_{}", encode=pickle.dumps):
    Path(folder).mkdir(exist_ok=True)
    for number, rank in enumerate(ranks):
        (Path(folder) / name.format(number)).write_bytes(encode(rank.dump(kept)))
    return folder


def job(steps=3):
    """Each step has a batch of messages between ranks 1 and 3, and an all-to-all with uneven splits."""
    ranks = [Rank({"0": [0, 1, 2, 3], "1": [1, 3]}) for _ in range(4)]
    for _ in range(steps):
        for member, rank in enumerate(ranks[1::2]):
            rank.add("1", f"send {member}->{1 - member}", "scheduled")
            rank.add("1", f"recv {member}<-{1 - member}", "scheduled", joins_batch=True)
            rank.add("1", "coalesced", joins_batch=True)
        for number, rank in enumerate(ranks):
            rank.add("0", "all_to_all", sizes=(number + 1,))
    return ranks


assert {verdict["verdict"] for verdict in verdicts(save("healthy", job()))} == {"healthy"}

# Rank 1 waits for a message that rank 3 never sends, and the others for both; with and without a wrap.
ranks = job()
ranks[1].add("1", "recv 0<-1", "started")
for number in 0, 2:
    ranks[number].add("0", "all_reduce", "started")
for kept in None, 6:
    assert suspects(save(f"message-{kept}", ranks, kept)) == [(3, "never_issued")]
suspect = verdicts("message-None")[0]["suspects"][0]
assert suspect["stack"] == ["/job/train.py:41 in step", "/job/train.py:90 in <module>"], suspect

# However they were saved, and with whatever else in the folder.
save("odd", ranks, name="job7_rank{}_try2.json", encode=lambda dump: b"\xef\xbb\xbf\r\n" + json.dumps(dump, indent=1).encode())
save("odd", ranks[:3], name="{}.pkl.gz", encode=lambda dump: gzip.compress(pickle.dumps(dump, 2)))
Path("odd/checkpoint_5.pkl").write_bytes(pickle.dumps({"weights": {1, 2}}))
Path("odd/settings.json").write_text('{"entries": 3}')
assert utrace("decode", "odd").stderr == ""
assert suspects("odd") == [(3, "never_issued")]
assert verdicts("odd")[0]["cause"]["call_site"] == "/job/train.py:41 in step"

ranks = job()
for number, rank in enumerate(ranks):
    rank.add("0", "all_reduce", "scheduled" if number == 1 else "started")
assert suspects(save("frozen", ranks)) == [(1, "not_started")]
ranks[2].entries[-1]["input_sizes"] = [[2, 3]]
assert suspects(save("shape", ranks)) == [(2, "mismatch")]
assert "elements=6" in utrace("diagnose", "shape").stdout

# A dump of only the active entries does not show what a rank has finished.
for rank in ranks:
    rank.entries = [] if rank is ranks[0] else rank.entries[-1:]
ranks[2].entries[-1]["input_sizes"] = [[8]]
ranks[1].entries[-1]["state"] = "started"
active = lambda dump: pickle.dumps({**dump, "pg_status": {"0": {}}})  # noqa: E731
assert suspects(save("active", ranks, encode=active)) == []


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


for content in {"pg_config": {}, "entries": [MakesFolder()]}, MakesFolder():
    Path("code_0").write_bytes(pickle.dumps(content, 2))
    assert "opcode GLOBAL is refused" in utrace("decode", "code_0", status=1).stderr
assert not Path("ran").exists()

# Python's own table names every opcode.
start = pickle.dumps({"pg_config": {}}, 2)[:-1]
PLAIN = """PROTO FRAME STOP MARK NONE BINFLOAT NEWTRUE NEWFALSE BININT BININT1 BININT2 LONG1 BINUNICODE SHORT_BINUNICODE
EMPTY_LIST EMPTY_TUPLE TUPLE TUPLE1 TUPLE2 TUPLE3 EMPTY_DICT APPEND APPENDS SETITEM SETITEMS BINPUT LONG_BINPUT MEMOIZE
BINGET LONG_BINGET""".split()
Path("opcodes").mkdir()
refused = [opcode for opcode in pickletools.opcodes if opcode.name not in PLAIN]
for opcode in refused:
    Path(f"opcodes/{opcode.name}").write_bytes(start + opcode.code.encode("latin-1") + bytes(9))
errors = utrace("decode", "opcodes", status=1).stderr
assert all(f"at byte {len(start)}: the opcode {opcode.name} is refused" in errors for opcode in refused), errors

# A cut dump is reported, and its rank is not blamed. A list that holds itself does no harm.
cut = Path("message-None/nccl_trace_rank_3")
cut.write_bytes(cut.read_bytes()[:-40])
assert suspects("message-None", status=3) == []
assert "nccl_trace_rank_3: PyTorch's flight recorder: at byte" in utrace("decode", "message-None", status=3).stderr
ranks[1].entries[0]["frames"] = loop = []
loop.append(loop)
Path("loop").write_bytes(pickle.dumps(ranks[1].dump()))
assert "holds no rank" in utrace("decode", "loop").stderr

python = os.environ.get("UTRACE_TEST_PYTHON")
if not python:
    print("skipped: UTRACE_TEST_PYTHON does not name a Python with PyTorch")
    sys.exit(77)
program = SOURCE / "tests/programs/torch_hang.py"
subprocess.run([python, "-B", program, "real"], check=True, timeout=300)
lines = program.read_text().splitlines()


def line_of(text):
    return next(f"torch_hang.py:{number} in " for number, line in enumerate(lines, 1) if text in line)


for form in "pickle", "json":
    assert suspects(f"real/stall/{form}") == [(2, "never_issued")]
    assert suspects(f"real/other_call/{form}") == [(2, "mismatch")]
    assert [rank for rank, _ in suspects(f"real/timeout/{form}")] == [2]
verdict = next(verdict for verdict in verdicts("real/stall/pickle") if verdict["suspects"])
assert line_of("torch.ones(1))") + "report_loss" in verdict["suspects"][0]["call_site"], verdict
assert line_of("group=row") in verdict["cause"]["call_site"] or line_of("group=columns") in verdict["cause"]["call_site"]
assert line_of("dist.broadcast") in utrace("diagnose", "real/other_call/pickle").stdout
assert line_of("dist.broadcast") in utrace("explain", "real/other_call/pickle").stdout

# Python's own reading of the same files.
for path in Path("real/stall/pickle").iterdir():
    entries = pickle.loads(path.read_bytes())["entries"]
    records = utrace("decode", "--format", "json", "--where", "phase == issued", path).stdout.splitlines()
    assert [(r["fields"]["group"], r["fields"]["seq"], r["fields"]["call"]) for r in map(json.loads, records)] == [
        (entry["process_group"][0], entry["collective_seq_id"], entry["profiling_name"]) for entry in entries
    ]
