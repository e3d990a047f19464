"""What the tests of `utrace report` share."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD, SOURCE = Path(os.environ["UTRACE_BUILD"]), Path(os.environ["UTRACE_SRC"])


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            print(f"skipped: {program} is not installed")
            sys.exit(77)


class Case(unittest.TestCase):
    maxDiff = None
    tolerated = r"(?!)"  # What may be on stderr whatever a test expects.

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, "/")
        os.chdir(folder.name)

    def report(self, data, *options, status=0, says=None, stdin=b""):
        """Reports on `data`, saved as perf.data unless it is None. Stderr must match `says`, or be empty."""
        if data is not None:
            Path("perf.data").write_bytes(data if isinstance(data, bytes) else data.file())
        done = subprocess.run([BUILD / "utrace", "report", *options], input=stdin, capture_output=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(re.sub(self.tolerated, "", done.stderr.decode()), says if says is not None else r"\A\Z")
        return done.stdout.decode()

    def rows(self, data, *options, **expected):
        """Each row without its percentage, with single spaces."""
        lines = self.report(data, *options, **expected).split("\n")
        return [" ".join(line.split()[1:]) for line in lines if re.match(r" ?\d+\.\d\d% ", line)]

    def folded(self, data, *options, **expected):
        lines = self.report(data, "--folded", *options, **expected).splitlines()
        return {path: int(weight) for path, weight in (line.rsplit(" ", 1) for line in lines)}
