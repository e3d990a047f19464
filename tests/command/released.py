"""
What was written against a release still works: its symbols, a client built with its headers, its command lines and
their JSON keys, and the files that it wrote. tests/released has a folder for each release.

With --record FOLDER it writes that folder's keys.json from the build under test, which is done once, at a release.
"""
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE, BUILD = Path(os.environ["UTRACE_SRC"]), Path(os.environ["UTRACE_BUILD"])
sys.path.insert(0, str(SOURCE / "tests/support"))
import perf_data  # noqa: E402

LIBRARIES = BUILD / ".libs"
SAMPLES = {"dump.utrace": "dump-1.utrace", "ring.ring": "ring-1.ring", "pack.utrace": "pack-1.utrace",
           "events.utrace": "track-events-1.utrace", "schema.yaml": "schema-v1.yaml"}


def keys_of(value, path=""):
    """Each leaf's path and JSON type."""
    if isinstance(value, dict):
        return {key for name, member in value.items() for key in keys_of(member, f"{path}.{name}")}
    if isinstance(value, list):
        return {key for member in value for key in keys_of(member, f"{path}[]")}
    if value is None:
        return set()
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def branch_recording():
    recording = perf_data.hiperf(perf_data.BASIC | perf_data.BRANCHES)
    recording.sample(0x1008, branches=[(0x1008, 0x1108)])
    return recording.file()


class Release(unittest.TestCase):
    maxDiff = None
    folder = SOURCE / "tests/released/0.1.0"

    def setUp(self):
        work = tempfile.TemporaryDirectory()
        self.addCleanup(work.cleanup)
        self.work = Path(work.name)
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("UTRACE_")}
        self.variables.update(PATH=f"{BUILD}:{os.environ['PATH']}", UTRACE_DIR=f"{work.name}/dumps",
                              UTRACE_RING_DIR=f"{work.name}/rings")

    def shell(self, line):
        done = subprocess.run(["bash", "-o", "pipefail", "-c", line], cwd=self.work, env=self.variables,
                              capture_output=True, text=True, errors="replace")
        self.assertEqual(done.returncode, 0, f"{line}\n{done.stderr}")
        return done.stdout

    def start_client(self):
        subprocess.run([*shlex.split(f"{os.environ['CC']} {os.environ['CFLAGS']}"), f"-I{self.folder}/include",
                        self.folder / "client.c", f"-L{LIBRARIES}", f"-Wl,--no-as-needed,-rpath,{LIBRARIES}",
                        "-lutrace-perfetto", "-lutrace-report", "-lutrace", "-o", self.work / "client"], check=True)
        client = subprocess.Popen([self.work / "client"], cwd=self.work, env=self.variables, stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, text=True)
        self.addCleanup(client.communicate)
        self.assertTrue(client.stdout.readline().endswith(".utrace\n"))
        self.variables["PID"] = str(client.pid)

    def run_commands(self):
        """The JSON keys that each command line printed."""
        self.start_client()
        for name, sample in SAMPLES.items():
            shutil.copy(SOURCE / "tests/formats" / sample, self.work / name)
        (self.work / "perf.data").write_bytes(branch_recording())
        self.shell("utrace schema export -o exported.yaml dumps")
        printed = {line: self.shell(line) for line in (self.folder / "commands.txt").read_text().splitlines()
                   if not line.startswith("#")}
        return {line: sorted({key for text in output.splitlines() for key in keys_of(json.loads(text))})
                for line, output in printed.items() if output.startswith("{")}

    def test_symbols_keep_their_versions(self):
        promised = [line.split() for line in (self.folder / "symbols.txt").read_text().splitlines()]
        exported = {library: self.shell(f"nm -D --defined-only {LIBRARIES / library}").replace("@@", "@").split()
                    for library in {library for library, _ in promised}}
        self.assertEqual([symbol for library, symbol in promised if symbol not in exported[library]], [])

    def test_client_built_with_its_headers(self):
        self.start_client()
        self.assertRegex(self.shell("utrace decode dumps"),
                         'queue launch: address=0xabc000 id=7 kernel="gemm"\n'
                         '.* begin: category="gpu" name="step" track="stream".* number=-1\n'
                         '.* counter: category="gpu" track="depth".* value=3\n'
                         '.* end: category="gpu" track="stream"')
        self.assertRegex((self.work / "report.txt").read_text(), r"25\.00% +1 +queue +launch")
        self.assertIn("recordSampleInfo", json.loads((self.work / "report.json").read_text()))
        self.assertRegex((self.work / "ftrace.txt").read_text(), r"tracing_mark_write: C\|\d+\|depth\|3\n")

    def test_command_lines_and_their_json_keys(self):
        printed = self.run_commands()
        for line, keys in json.loads((self.folder / "keys.json").read_text()).items():
            self.assertEqual(sorted(set(keys) - set(printed[line])), [], line)


def record(folder):
    release = Release()
    release.folder = folder
    release.setUp()
    (folder / "keys.json").write_text(json.dumps(release.run_commands(), indent=1) + "\n")
    release.doCleanups()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--record"]:
        record(Path(sys.argv[2]).resolve())
    else:
        unittest.main(verbosity=2)
