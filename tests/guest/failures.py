"""Each allocation and each system call fails in turn, once and lastingly. The host lives, and is told."""
import os
import re
import shutil
import subprocess
import unittest
from collections import Counter
from pathlib import Path
from signal import SIGABRT, SIGKILL

from harness import BUILD, Case, info, main, marks, tell, unless_sanitized, upto

# These cannot fail, or are the host's own.
CERTAIN = {"exit", "exit_group", "getpid", "getppid", "gettid", "geteuid", "read", "rt_sigreturn", "tgkill"}
# With no way to give a signal back to the kernel, no handler could let a process die of it.
CERTAIN_IN_A_CRASH = {"rt_sigaction", "rt_sigprocmask"}
ERRORS = {"mmap": "ENOMEM", "mremap": "ENOMEM", "brk": "ENOMEM", "write": "ENOSPC", "openat": "EMFILE"}
STATUSES = {"start": 1, "thread": 1, "child": 1, "crash": -SIGABRT, "exit": 0}


class Failures(Case):
    def setUp(self):
        super().setUp()
        self.variables.update(UTRACE_BUDGET="256K")
        self.promised = {"rings": set(), "dumps": set()}

    def read_outcome(self, text, label):
        """Which calls succeeded. Each of the others gave a reason of its own."""
        calls = [line.split(" ", 1) for line in text.rstrip("\0").splitlines()]
        self.assertEqual(calls[-1][0], "report", label)
        for call, reason in calls:
            self.assertRegex(reason, r"\A(?!.*stale reason).", (label, call))
        return {call for call, reason in calls if reason == "ok"}

    def gather(self, run, folder):
        """Out of the next run's way, and into one place, so that one decode checks all runs."""
        kept = self.work / f"all-{folder.name}"
        kept.mkdir(exist_ok=True)
        paths = [path.rename(kept / f"{run}-{path.name}") for path in folder.glob("*")]
        shutil.rmtree(folder, ignore_errors=True)
        return paths

    def assert_promises_kept(self):
        """Each record is there, or is counted as dropped."""
        for name, writers in self.promised.items():
            folder = self.work / f"all-{name}"
            found, dropped = marks(folder), Counter()
            for dump in info(folder):
                dropped[int(Path(dump["path"]).name.partition("-")[0])] |= dump["status"]["dropped_records"]
            self.assertEqual([label for writer, label in writers if found.get(writer, []) != upto(3)[dropped[writer]:]],
                             [], name)
            self.assertTrue(writers)


@unless_sanitized
class Allocations(Failures):
    def test_each_in_turn(self):
        program = [BUILD / "tests/guest/scarce_heap"]
        count = int(re.search(r"allocations (\d+)", self.play("9999 once", 1, program=program).out)[1])
        self.assertGreater(count, 10)
        for number in range(1, count + 1):
            for mode in "once", "lasting":
                out = self.play(f"{number} {mode}", 1, program=program).out
                text, _, counts = out.partition("allocations ")
                succeeded = self.read_outcome(text, (number, mode))
                self.assertLess(text.count(" ok\n"), len(text.splitlines()), (number, mode, "nothing failed"))
                self.assertIn("leaked 0", counts, (number, mode))
                for folder, call in (self.rings, "submit"), (self.dumps, "bind"):
                    paths = self.gather(f"{number}-{mode}", folder)
                    if call in succeeded:
                        self.assertEqual(marks(*paths), {number: upto(3)})
        tell(f"{count} allocations failed in turn, once and lastingly")


@unless_sanitized
@unittest.skipUnless(shutil.which("strace"), "strace is not installed")
class SystemCalls(Failures):
    def attach(self, process, options):
        tracer = subprocess.Popen(["strace", "-o", self.work / "calls", *options, "-p", str(self.meet(process))],
                                  stderr=subprocess.PIPE, text=True)
        greeting = tracer.stderr.readline()
        if "attached" not in greeting:
            tracer.communicate()
            self.skipTest(f"strace cannot attach here: {greeting}")
        self.release(process)
        return tracer

    def trace(self, part, writer, *options):
        outcome = self.work / "outcome"
        outcome.unlink(missing_ok=True)
        process = self.start(f"injected {part} {outcome} {writer}", UTRACE_LOG=1)
        with self.attach(process, options):
            self.finish(process, STATUSES[part], says=None)
        self.stop(process)
        return process.err, outcome.read_text(), (self.work / "calls").read_text()

    @staticmethod
    def count(calls, certain=CERTAIN):
        return Counter(name for name in re.findall(r"^(\w+)\(", calls, re.MULTILINE) if name not in certain)

    def failures(self, part):
        counts = self.count(self.trace(part, 0)[2], CERTAIN | CERTAIN_IN_A_CRASH if part == "crash" else CERTAIN)
        self.assertIn("openat", counts)
        for name, count in counts.items():
            for number in range(1, count + 1):
                for lasting in "", "+":
                    yield f"inject={name}:error={ERRORS.get(name, 'EIO')}:when={number}{lasting}"

    def fail_each(self, part):
        failures = list(self.failures(part))
        shutil.rmtree(self.rings)
        shutil.rmtree(self.dumps)
        for writer, failure in enumerate(failures, 1):
            with self.subTest(failure):
                log, text, calls = self.trace(part, writer, "-e", failure)
                self.assertTrue("(INJECTED)" in calls)
                succeeded = self.read_outcome(text, failure)
                rings, dumps = self.gather(writer, self.rings), self.gather(writer, self.dumps)
                if "bind" in succeeded and "report" in succeeded:
                    self.promised["dumps"].add((writer, failure))
                if part == "exit":
                    self.assertTrue(not rings or "cannot remove" in log, log)
                elif "submit" in succeeded and not re.search("survive a kill|cannot map|new ring", log):
                    self.promised["rings"].add((writer, failure))
                if part == "crash":
                    log_is_lost = re.search(r"^write\(2.*INJECTED", calls, re.MULTILINE)
                    self.assertTrue(len(dumps) == 2 or "dump" in log or log_is_lost, log)
        if part == "exit":
            del self.promised["rings"]
        self.assert_promises_kept()
        tell(f"{part}: {len(failures)} runs with a failing system call")

    def test_from_start_to_exit(self):
        self.fail_each("start")

    def test_in_a_new_thread(self):
        self.fail_each("thread")

    def test_in_a_forked_child(self):
        self.fail_each("child")

    def test_in_a_crash(self):
        self.fail_each("crash")

    def test_at_a_successful_exit(self):
        self.fail_each("exit")

    def test_while_a_dead_ring_becomes_a_dump(self):
        self.play("do create queue record thread kill", -SIGKILL, UTRACE_BUDGET="1M")
        oldest = self.only(self.ring_files())
        content = oldest.read_bytes()
        self.play("do create queue kill", -SIGKILL, UTRACE_BUDGET="64K")
        filler = self.only([path for path in self.ring_files() if path != oldest])
        for number in range(126):
            os.link(filler, self.rings / f"copy-1-{number:016x}.ring")
        standing = set(self.ring_files())

        def restore():
            with oldest.open("wb") as file:  # With its holes, which the copy must step over.
                for at in range(0, len(content), 4096):
                    if content[at:at + 4096].strip(b"\0"):
                        file.seek(at)
                        file.write(content[at:at + 4096])
                file.truncate(len(content))
            for path in {*self.ring_files(), *self.dump_files()} - standing:
                path.unlink()

        restore()
        calls = self.trace("start", 7)[2]
        self.assertFalse(oldest.exists())
        start = calls.rindex(f'"{oldest.name}", O_RDWR')
        end = calls.index(f'"{oldest.name}", 0)')
        before, during = self.count(calls[:start]), self.count(calls[start:end])
        failures = [f"inject={name}:error=EIO:when={before[name] + number}{lasting}"
                    for name, count in during.items() for number in range(1, count + 1)
                    for lasting in ("", "+")]
        for failure in failures:
            restore()
            self.trace("start", 7, "-e", failure)
            if not oldest.exists():
                recovered = self.only(list(self.dumps.glob("*-recovered-*")))
                self.assertEqual(marks(recovered), {0: upto(10), 1: upto(10)}, failure)
            for path in standing - {oldest} - set(self.ring_files()):
                os.link(next(self.rings.glob("copy-*")), path)
        tell(f"recovery: {len(failures)} runs with a failing system call")


if __name__ == "__main__":
    main()
