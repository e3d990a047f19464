"""For stacks.sh. Frames are read from packs, as another program would read them."""
import collections
import json
import os
import random
import re
import resource
import shutil
import struct
import subprocess
import time
import unittest
from pathlib import Path

import dump_editing
import stranger
from report_case import BUILD, SOURCE, Case, need

EMULATED = "UTRACE_EMULATED" in os.environ
GDB = "gdb-multiarch" if EMULATED else "gdb"
need(GDB)
PROGRAM = BUILD / "tests/programs/stack_crashes"
STACK, FRAMES, STACK_HEAD = 10, 36, 296
OUTERMOST, END_OF_COPY, NO_STACK, NO_BINARY, NO_RULES, NO_MODULE, BAD_RETURN, BAD_FRAME = range(8)
TOO_DEEP = 8
Frame = collections.namedtuple("Frame", "address function line")

os.environ.pop("DEBUGINFOD_URLS", None)
os.environ.update(UTRACE_DIR="dumps", UTRACE_RING_DIR="rings", ASAN_OPTIONS="handle_segv=0")
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))


def bodies(data, kind):
    return [body for block in stranger.blocks(data) if block.kind == 1 for found, _, body in stranger.entries(block.content) if found == kind]


def read_frames(pack):
    """Of the one stack that it has, by docs/formats.md: the frames, and why they end."""
    body = max(bodies(pack, FRAMES), key=len)
    (count, end), rest, frames = struct.unpack_from("<2I", body, 48), body[56:], []
    for _ in range(count):
        address, _, line = struct.unpack_from("<Q2I", rest)
        function, _, rest = rest[16:].split(b"\0", 2)
        frames.append(Frame(address, function.decode(), line))
    return frames, end


def without_alias(frame):
    """Assembly code in the C library has several names, each as good as the other."""
    return [re.sub("^(__GI)?_*", "", part) if isinstance(part, str) else part for part in frame]


def crash_under_gdb(crashes):
    """What gdb sees at each crash. The handler then writes its dump in a folder of that name."""
    settings = ["set backtrace past-main", "set backtrace past-entry", "handle SIGUSR1 nostop noprint", "set startup-with-shell off",
                f"source {SOURCE}/tests/support/gdb_frames.py"]

    def gdb(program, commands):
        words = [word for command in settings + commands for word in ("-ex", command)]
        text = subprocess.run([GDB, "-nx", "-batch", *words, program], capture_output=True, text=True).stdout
        return [json.loads(line) for line in re.findall("^frames: (.*)", text, re.MULTILINE)]

    if not EMULATED:
        return gdb(PROGRAM, [command for how in crashes for command in (f"set env UTRACE_DIR {how}", f"run {how}", "frames", "continue")])
    seen = []
    os.environ["QEMU_CPU"] = "cortex-a72"  # gdb cannot read the emulator's signal frames where they have SVE.
    for how in crashes:
        with subprocess.Popen([PROGRAM, how], env={**os.environ, "UTRACE_DIR": how, "QEMU_GDB": f"{how}.socket"},
                              stderr=subprocess.DEVNULL) as emulator:
            while not Path(f"{how}.socket").exists() and emulator.poll() is None:
                time.sleep(0.01)
            seen += gdb(PROGRAM.parent / ".libs" / PROGRAM.name,
                        ["set sysroot /usr/aarch64-linux-gnu", f"target remote {how}.socket", "continue", "frames", "continue"])
            emulator.kill()
    return seen


class Stacks(Case):
    def utrace(self, *words, stdin=b"", status=0, says=rb"\A\Z"):
        done = subprocess.run([BUILD / "utrace", *words], input=stdin, capture_output=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(done.stderr, says)
        return done.stdout

    def pack(self, dump, *options, **expected):
        return self.utrace("pack", "-o", "-", *options, "-", stdin=dump, **expected)

    def dump_in(self, folder):
        path, = Path(folder).iterdir()
        return path.read_bytes()

    def crash(self, *arguments, program=PROGRAM, **variables):
        shutil.rmtree("dumps", ignore_errors=True)
        subprocess.run([program, *arguments], env={**os.environ, **variables}, stderr=subprocess.DEVNULL)
        return self.dump_in("dumps")


class AgainstGdb(Stacks):
    def test_frames(self):
        crashes = ["store", "abort", "call", "handler", "thread", "overflow"]
        for how, theirs in zip(crashes, crash_under_gdb(crashes), strict=True):
            with self.subTest(how):
                frames, end = read_frames(self.pack(self.dump_in(how)))
                self.assertEqual([without_alias(frame)[:len(other)] for frame, other in zip(frames, theirs)],
                                 [without_alias(frame) for frame in theirs])
                if how == "overflow":
                    self.assertEqual({frame.function for frame in frames}, {"recurse"})
                    self.assertIn(end, (END_OF_COPY, TOO_DEEP))  # By the size of the compiler's frames.
                else:
                    self.assertEqual((len(frames), end), (len(theirs), OUTERMOST))
                    self.assertEqual([frame.function for frame in frames if frame.function in ("crash", "compare", "sort")],
                                     ["crash", "compare", "sort"])


class Damage(Stacks):
    def changed(self, dump, change):
        blocks = dump_editing.with_entries(list(stranger.blocks(dump)), lambda kind, body: change(body) if kind == STACK else body)
        return read_frames(self.pack(dump_editing.encode(blocks)))

    def test_a_damaged_stack_gives_the_frames_that_are_sure(self):
        dump = self.crash("store")
        whole, _ = read_frames(self.pack(dump))
        names = [frame.function for frame in whole]
        self.assertEqual(names[:3], ["poke", "crash", "compare"])
        address = struct.pack("<Q", whole[names.index("sort")].address)
        self.assertEqual(self.changed(dump, lambda body: body.replace(address, b"AAAAAA\0\0")), (whole[:names.index("sort")], BAD_RETURN))
        self.assertEqual(self.changed(dump, lambda body: body[:body.rindex(address)]), (whole[:names.index("sort")], END_OF_COPY))
        frames, end = self.changed(dump, lambda body: body[:STACK_HEAD])
        self.assertEqual((frames, end), (whole[:max(len(frames), 2)], NO_STACK))
        chance = random.Random(1)
        for _ in range(3):
            frames, end = self.changed(dump, lambda body: body[:STACK_HEAD] + chance.randbytes(len(body) - STACK_HEAD))
            self.assertEqual(frames, whole[:len(frames)])
            self.assertIn(end, (END_OF_COPY, BAD_RETURN, BAD_FRAME))

    def test_no_frame_is_guessed_without_the_binary(self):
        shutil.copy(PROGRAM, "app")
        dump = self.crash("abort", program="./app")
        complete = self.pack(dump)
        whole, _ = read_frames(complete)
        os.renames("app", "moved/app")
        poor = self.pack(dump, says=rb"\Autrace: warning: no binary for .*/app .*\n\Z")
        known = [frame.function for frame in whole].index("crash")
        self.assertEqual(read_frames(poor), (whole[:known] + [Frame(whole[known].address, "", 0)], NO_BINARY))
        self.assertEqual(read_frames(self.pack(poor, "--symbol-dir", "moved")), (whole, OUTERMOST))
        self.assertEqual(self.pack(complete), complete)


class Redaction(Stacks):
    SAYS = rb"\Autrace: warning: records are left as they are"
    SECRETS = [b"--token=hunter2", b"secret-key", b"secret-value", b"secret-job", bytes(~byte & 255 for byte in b"NEGATED ON THE STACK")]

    def secrets_in(self, data):
        """It looks at the bytes as they are, and into every block that can be unpacked, wherever it starts."""
        texts = [data]
        for start in re.finditer(re.escape(stranger.DUMP_MAGIC), data):
            try:
                texts.append(next(stranger.blocks(data[start.start():])).content)
            except (AssertionError, EOFError, ValueError, struct.error):
                continue
        return [secret for secret in self.SECRETS if any(secret in text for text in texts)]

    def rank(self, number):
        return self.crash("store", "--token=hunter2", UTRACE_IDENTITY=f"secret-key=secret-value,job=secret-job,rank={number},attempt=2")

    def test_what_goes_and_what_stays(self):
        dumps = self.rank(0), self.rank(1)
        plain, redacted = self.pack(b"".join(dumps)), self.pack(b"".join(dumps), "--redact", says=self.SAYS)
        self.assertEqual((self.secrets_in(plain), self.secrets_in(redacted), bodies(redacted, STACK)), (self.SECRETS, [], []))
        self.assertEqual(bodies(redacted, FRAMES), bodies(plain, FRAMES))
        self.assertEqual(*(self.utrace("decode", "--call-site", "-", stdin=pack) for pack in (plain, redacted)))
        for rank, line in enumerate(self.utrace("info", "--format", "json", "-", stdin=redacted).splitlines()):
            facts = json.loads(line)
            self.assertEqual((facts["host"], facts["command"], facts["identity"]),
                             ("host-1", str(PROGRAM), {"redacted": "yes", "job": "job-1", "rank": str(rank), "attempt": "2"}))
        self.assertEqual(bodies(self.pack(redacted, "--redact", says=self.SAYS), FRAMES), bodies(plain, FRAMES))

    def test_only_its_owner_may_read_raw_stacks(self):
        self.rank(0)
        self.addCleanup(os.umask, os.umask(0o022))
        self.utrace("pack", "-o", "plain", "dumps")
        self.utrace("pack", "--redact", "-o", "redacted", "dumps", says=self.SAYS)
        self.assertEqual([os.stat(name).st_mode & 0o777 for name in ("plain", "redacted")], [0o600, 0o644])

    def test_damage_carries_no_secret_along(self):
        dump = self.rank(0)
        for offset in range(30, len(dump), len(dump) // 6):
            with self.subTest(offset):
                damaged = dump[:offset] + b"secret-value" + dump[offset + 12:]
                redacted = self.pack(damaged + dump + b"secret-value", "--redact", status=3, says=b"left as they are")
                self.assertEqual(self.secrets_in(redacted), [])
                self.assertIn(b"a private record", self.utrace("decode", "-", stdin=redacted, status=3, says=b"."))

    def test_what_is_not_understood_is_not_passed_on(self):
        blocks = list(stranger.blocks(self.rank(0)))
        blocks[0].content += dump_editing.entry(999, 0, b"secret-value")
        self.assertEqual(self.pack(dump_editing.encode(blocks), "--redact", status=1, says=b"cannot redact"), b"")


if __name__ == "__main__":
    unittest.main(verbosity=2)
