"""What the runtime removes or refuses, to keep its folders within their caps, is never evidence."""
import os
import re
import shutil
import unittest
from signal import SIGABRT, SIGKILL

from accidents import CLUMSY, Clumsy
from harness import EMULATED, SOURCE, info, main, marks, unless_sanitized, upto

WORKERS_MAX = 64
DEAD_RINGS_MAX = 128
BOOT_ID_OFFSET = 64 + 56

with_strace = unittest.skipUnless(shutil.which("strace") and not EMULATED, "needs strace")


class Housekeeping(Clumsy):
    def calls(self, names, line):
        log = self.work / "calls"
        self.play(line, program=["strace", "-fqq", "-o", log, "-e", f"trace={names}", "-e", "signal=none", CLUMSY])
        return log.read_text().splitlines()

    def add_copies(self, ring, count):
        data = ring.read_bytes()
        for number in range(count):
            (self.rings / f"copy-1-{number:016x}.ring").write_bytes(data)


class Rings(Housekeeping):
    def setUp(self):
        super().setUp()
        self.variables["UTRACE_BUDGET"] = "128K"

    def test_healthy_workers_push_out_neither_a_crash_nor_another_programs_child(self):
        self.play("do create queue record abort", -SIGABRT)
        self.play("do create queue fork record kill", 128 + SIGKILL)
        evidence = set(self.ring_files())
        self.stumble("workers 140")
        self.assertLessEqual(evidence, set(self.ring_files()))
        self.assertEqual(self.dump_files(), [])
        self.assertEqual(sorted(marks(self.rings)), [0, *range(140 - WORKERS_MAX + 2, 141)])

    @with_strace
    def test_workers_that_fail_become_dumps_and_no_worker_waits_for_the_disk(self):
        self.play("do create queue record kill", -SIGKILL)
        self.add_copies(self.only(self.ring_files()), DEAD_RINGS_MAX - 60)
        calls = self.calls("execve,fsync,fdatasync", "workers -70")
        self.assertGreater(len(calls), 1)
        self.assertEqual({call.split()[0] for call in calls}, {calls[0].split()[0]})
        self.assertEqual(sorted(marks(self.rings, self.dumps)), upto(71))

    def test_dump_says_where_a_recovered_ring_went(self):
        first = self.play("do create queue record kill", -SIGKILL)
        ring = self.only(self.ring_files())
        second = self.play("do create queue record kill", -SIGKILL)
        self.add_copies(self.only(list(set(self.ring_files()) - {ring})), DEAD_RINGS_MAX - 2)
        elsewhere = self.work / "elsewhere"
        self.play("do create queue", UTRACE_DIR=elsewhere)
        self.assertIn(f"the dump {self.only(list(elsewhere.iterdir()))}", self.command("dump", str(first.pid)).stderr)
        for copy in self.rings.glob("copy-*"):
            copy.unlink()
        cleaned = self.command("clean").stdout.strip()
        self.assertIn(f"the dump {cleaned}", self.command("dump", str(second.pid)).stderr)

    def test_ring_of_another_kernel_is_not_taken_for_dead_on_its_lock_alone(self):
        for end, status, liveness in self.each(("kill", -SIGKILL, "unknown"), ("exit 1", 1, "dead")):
            self.play(f"do create queue record {end}", status)
            ring = self.only(self.ring_files())
            with ring.open("r+b") as file:
                file.seek(BOOT_ID_OFFSET)
                file.write(b"another")
            self.add_copies(ring, DEAD_RINGS_MAX)
            self.play("do create queue")
            self.assertEqual(bool(self.dump_files()), liveness == "dead")
            self.assertEqual(self.only(info(self.ring_files()[0], statuses=(3,)))["liveness"], liveness)
            if liveness == "unknown":
                self.assertIn("may be alive", self.command("clean").stderr)
                self.assertEqual(len(self.ring_files()), DEAD_RINGS_MAX + 1)


class Dumps(Housekeeping):
    def fill_folder(self, count):
        self.dumps.mkdir()
        for number in range(count):
            (self.dumps / f"{number}.utrace").touch()

    def test_no_report_is_refused_on_an_estimate(self):
        self.fill_folder(2000)
        names = os.listdir(self.dumps)
        os.truncate(self.dumps / names[0], 3 << 30)
        self.stumble("save")
        os.truncate(self.dumps / names[1001], 1 << 30)
        self.assertIn("at its cap", self.play("do create queue fail-to-report").out)

    def test_room_that_is_made_is_used_at_once(self):
        self.fill_folder(1)
        os.truncate(self.dumps / "0.utrace", 4 << 30)
        process = self.start("do create queue record fail-to-report meet report")
        self.assertIn("at its cap", process.stdout.readline())
        self.meet(process)
        (self.dumps / "0.utrace").unlink()
        self.release(process)
        self.finish(process)

    @with_strace
    def test_folder_is_examined_once_and_lightly(self):
        self.fill_folder(2000)
        calls = self.calls("getdents64,%stat,%fstat", "save-often")
        self.assertLess(sum("getdents64" in call for call in calls), 8)
        self.assertLess(sum(".utrace" in call for call in calls), 32)


class Manual(Housekeeping):
    @with_strace
    @unless_sanitized
    def test_lists_every_system_call(self):
        listed = set(re.findall(r"`(\w+)`", (SOURCE / "docs/hosts.md").read_text().partition("## System calls")[2]))
        log = self.work / "calls"
        for line, status in ("save", 0), ("probe dies", 1):
            self.play(line, status, program=["strace", "-qq", "-o", log, "-e", "signal=none", CLUMSY], UTRACE_LOG=1,
                      says=None)
            # Before its first use of the ring folder, the calls are the loader's too.
            calls = log.read_text().partition(str(self.rings))[2]
            self.assertEqual(set(re.findall(r"^(\w+)\(", calls, re.MULTILINE)) - listed, {"exit_group"})


if __name__ == "__main__":
    main()
