"""What the guest tests share: folders of their own, ways to run a host, and to read what it left."""
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

SOURCE = Path(os.environ["UTRACE_SRC"])
BUILD = Path(os.environ["UTRACE_BUILD"])
HOST = BUILD / "tests/guest/host"
LOADER = BUILD / "tests/guest/loader"
SANITIZED = "-fsanitize=" in os.environ["CFLAGS"]
EMULATED = "UTRACE_EMULATED" in os.environ
STRESS = "UTRACE_TEST_STRESS" in os.environ
PATIENCE = 3600 if STRESS else 120
MIB = 1 << 20
SKIPPED = 77

unless_sanitized = unittest.skipIf(SANITIZED, "sanitizers change what this test observes")
as_root = unittest.skipUnless(os.geteuid() == 0 and "UTRACE_TEST_ONE_USER" not in os.environ, "needs two users")


def sized(quick, full):
    return full if STRESS else quick


def tell(message):
    if STRESS:
        print(f"\n  {message}", file=sys.stderr)


def utrace(*arguments, statuses=(0,)):
    done = subprocess.run([BUILD / "utrace", *arguments], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode in statuses, (arguments[:5], done.returncode, done.stderr)
    return done.stdout


def info(*paths, **options):
    return [json.loads(line) for line in utrace("info", "--format", "json", *paths, **options).splitlines()]


def records(*paths, **options):
    """Also checks that no mark is torn."""
    found = [json.loads(line) for line in utrace("decode", "--format", "json", *paths, **options).splitlines()]
    for record in found:
        fields = record["fields"]
        assert "writer" not in fields or fields["echoes"] == [fields["writer"] + fields["number"]] * 6, record
    return found


def marks(*paths, **options):
    """Each writer's numbers, in order of time."""
    numbers = defaultdict(list)
    for record in records(*paths, **options):
        numbers[record["fields"]["writer"]].append(record["fields"]["number"])
    return dict(numbers)


def upto(end):
    return list(range(end))


def allocated(path):
    return path.stat().st_blocks * 512


def proc_status(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())


def resident(pid):
    """Counted page by page; the figures in `status` are estimates."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("Rss:"))


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def compile_library(output, source, *flags, runtime=BUILD / ".libs/libutrace.so"):
    linked = ["-Wl,--no-as-needed", runtime, f"-Wl,-rpath,{runtime.parent}"] if runtime else []
    subprocess.run([*shlex.split(os.environ["CC"]), *shlex.split(os.environ["CFLAGS"]), "-O0", "-shared", "-fPIC",
                    "-D_GNU_SOURCE", f"-I{SOURCE}", f"-I{SOURCE}/include", *flags, source, *linked, "-o", output],
                   check=True)
    return output


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.work = Path(folder.name)
        self.rings, self.dumps = self.work / "rings", self.work / "dumps"
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("UTRACE_")}
        self.variables.update(UTRACE_RING_DIR=self.rings, UTRACE_DIR=self.dumps, MALLOC_ARENA_MAX="1",
                              ASAN_OPTIONS="detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:"
                                           "use_sigaltstack=0",
                              UBSAN_OPTIONS="handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0")

    def each(self, *cases):
        """Yields the cases in turn, each with empty folders."""
        for case in cases:
            self.setUp()
            yield case

    def start(self, line, *, program=(HOST,), before=None, **variables):
        """A variable of None is unset."""
        variables = {name: str(value) for name, value in {**self.variables, **variables}.items() if value is not None}
        process = subprocess.Popen([*program, *shlex.split(line)], cwd=self.work, env=variables, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   preexec_fn=before, start_new_session=True)
        self.addCleanup(self.stop, process)
        return process

    @staticmethod
    def stop(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass

    def meet(self, process):
        line = process.stdout.readline()
        if not line:
            self.finish(process, status="a meeting")
        return int(line)

    @staticmethod
    def release(process):
        process.stdin.write("\n")
        process.stdin.flush()

    def finish(self, process, status=0, says=r"\A\Z"):
        """`says` matches stderr, which by default must be empty; None allows anything."""
        process.out, process.err = process.communicate(timeout=PATIENCE)
        if EMULATED:
            process.err = re.sub(r"qemu: uncaught target signal.*\n", "", process.err)
        if process.returncode == SKIPPED:
            self.skipTest("seccomp filters are not allowed here")
        self.assertEqual(process.returncode, status, (process.args, process.err))
        if says:
            self.assertRegex(process.err, says)
        return process

    def play(self, line, status=0, says=r"\A\Z", **options):
        return self.finish(self.start(line, **options), status, says)

    def ring_files(self):
        return sorted(self.rings.glob("*.ring"))

    def dump_files(self):
        return sorted(self.dumps.glob("*.utrace"))

    def only(self, items):
        self.assertEqual(len(items), 1, items)
        return items[0]


def main():
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    unittest.main(verbosity=2)
