"""libutrace-report.so, as a Python script uses it."""
import ctypes
import gzip
import json
import os
import platform
import re
import signal
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from perf_data import hiperf, stack
from report_case import BUILD, SOURCE, Case

LIBRARY = BUILD / ".libs/libutrace-report.so"
DUMP = SOURCE / "tests/formats/track-events-1.utrace"
SHARED = os.environ.get("UTRACE_TEST_SHARED")


def recording():
    made = hiperf(names=["main", "f(int, char)"])
    made.sample(0, 3, chain=stack(0, 1))
    made.sample(0, 1, chain=stack(0))
    return made.file()


class Leaks(Case):
    def test_nothing_is_kept(self):
        inputs = {"good": recording(), "packed": gzip.compress(recording()), "cut": recording()[:450], "other": b"text"}
        for name, data in inputs.items():
            Path(name).write_bytes(data)
        done = subprocess.run([BUILD / "tests/programs/report_library", *inputs, DUMP, LIBRARY, "missing"], capture_output=True,
                              env={**os.environ, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"})  # Cached blocks count as used.
        self.assertEqual(done.returncode, 0, done.stderr[-3000:].decode())


@unittest.skipIf("-fsanitize=" in os.environ["CFLAGS"], "Python cannot load a sanitized library")
class Functions(Case):
    def setUp(self):
        super().setUp()
        self.library = ctypes.CDLL(str(LIBRARY))
        for name in "EchoLoopBack", "ReportGetSymbolFiles", "ReportGetBuildId", "ReportGetElfArch":
            getattr(self.library, name).restype = ctypes.c_char_p
        Path("perf.data").write_bytes(recording())

    def call(self, name, *arguments):
        return getattr(self.library, name)(*(os.fsencode(one) if isinstance(one, (str, Path)) else one for one in arguments))

    def test_it_exports_what_its_header_declares(self):
        exported = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
        declared = re.findall(r"^[a-z][a-z *]+(\w+)\(", (SOURCE / "include/utrace_report.h").read_text(), re.M)
        self.assertEqual(sorted(re.findall(r" T (\w+)", exported)), sorted(declared))
        self.assertEqual(len(declared), 10)

    def test_report_equals_the_command(self):
        for source in "perf.data", DUMP:
            self.assertEqual(self.call("Report", source, "out", " -s\t--sort comm,func "), 0)
            self.assertEqual(Path("out").read_text(), self.report(None, "-i", source, "-s", "--sort", "comm,func", says="(?s).*"))
            expected = self.report(None, "-i", source, "--json", "-o", "-", says="(?s).*")
            for name, *more in ["ReportJson"], ["ReportUnwindJson", None], ["ReportUnwindJson", "."]:
                self.assertEqual(self.call(name, source, "out", *more), 0)
                self.assertEqual(Path("out").read_text(), expected)
        self.assertEqual(self.call("Report", "perf.data", "out", "--funcs 'f(int, char)'"), 0)
        self.assertIn("Event Count: 3\n", Path("out").read_text())

    def test_bad_input(self):
        Path("text").write_text("text")
        for source, output, options in [(None, "out", None), ("", "out", ""), ("missing", "out", ""), ("text", "out", ""),
                                        ("perf.data", None, ""), ("perf.data", "missing/out", ""), ("perf.data", "out", "what"),
                                        ("perf.data", "out", "--limit-percent 200"), ("perf.data", "out", "--funcs 'f")]:
            self.assertEqual(self.call("Report", source, output, options), -1)
        for source in None, "", "missing", "text":
            self.assertEqual([self.call("ReportJson", source, "out"), self.call("Dump", source), self.call("UtraceConvert", source, "out", 0, 0)], [-1] * 3)
            self.assertEqual([self.call(f"ReportGet{name}", source) for name in ("SymbolFiles", "BuildId", "ElfArch")], [b"", b"", b"unknown"])
        self.assertFalse(Path("out").exists())
        Path("cut").write_bytes(recording()[:-4])
        self.assertEqual(self.call("ReportJson", "cut", "out"), 3)
        self.assertEqual(json.loads(Path("out").read_text())["totalRecordSamples"], 2)

    def test_a_closed_pipe_does_not_kill_the_host(self):
        reader, writer = os.pipe()
        os.close(reader)
        script = (f"import ctypes, signal; signal.signal({signal.SIGPIPE.value}, signal.SIG_DFL); "
                  f"exit(40 + ctypes.CDLL({str(LIBRARY)!r}).Dump(b'perf.data'))")
        self.assertEqual(subprocess.run([sys.executable, "-c", script], stdout=writer).returncode, 40)
        os.close(writer)

    def test_dump_and_symbol_files(self):
        self.assertEqual(self.call("Dump", "-i perf.data -o 'a list'"), 0)
        self.assertIn("  attr 0, pid 1, tid 1, time 1, ip 0x0, period 3\n", Path("a list").read_text())
        self.assertEqual(self.call("Dump", f"-i '{DUMP}' -o out"), 0)
        self.assertEqual(Path("out").read_bytes(), subprocess.run([BUILD / "utrace", "decode", DUMP], capture_output=True).stdout)
        self.assertEqual(self.call("ReportGetSymbolFiles", "perf.data"), b"[/app,]")
        self.assertRegex(self.call("ReportGetSymbolFiles", DUMP), rb"^\[.*libc\.so\.6,[0-9a-f]{40}\]")

    @unittest.skipUnless(SHARED, "needs the real files")
    def test_hiperf_s_reference_values(self):
        source = f"{SHARED}/corpus/hiperf/perf.data.libreport"
        self.assertEqual(self.call("Dump", f"-i '{source}' -o out"), 0)
        markers = ["magic: PERFILE2", "record sample:", "fileid:", "buildId:", "feature:"]
        self.assertEqual([Path("out").read_text().count(marker) for marker in markers], [1, 1000, 39, 32, 10])
        files = [entry.split(b",") for entry in self.call("ReportGetSymbolFiles", source)[1:-1].split(b"],[")]
        self.assertEqual((len(files), sum(digits != b"" for _, digits in files)), (39, 32))
        self.assertIn(b"[kernel.kallsyms]", dict(files))

    def test_elf_files(self):
        notes = subprocess.check_output(["readelf", "-n", LIBRARY])
        self.assertEqual(self.call("ReportGetBuildId", LIBRARY), b"".join(re.findall(rb"Build ID: (\w+)", notes)))
        self.assertEqual(self.call("ReportGetElfArch", LIBRARY).decode(), platform.machine().replace("aarch64", "arm64"))
        for machine, name in (40, b"arm"), (183, b"arm64"), (3, b"x86"), (62, b"x86_64"), (243, b"243"):
            Path("elf").write_bytes((b"\x7fELF\1\1\1".ljust(16, b"\0") + bytes([3, 0, machine, 0, 1])).ljust(52, b"\0"))
            self.assertEqual(self.call("ReportGetElfArch", "elf"), name)

    def test_convert(self):
        self.assertEqual(self.call("UtraceConvert", DUMP, "out", True, False), 0)
        command = subprocess.run([BUILD / "utrace", "convert", "-g", "-i", DUMP, "-o", "-"], capture_output=True)
        self.assertEqual(Path("out").read_bytes(), command.stdout)

    def test_echo_and_log(self):
        self.assertEqual([self.call("EchoLoopBack", "text"), self.call("EchoLoopBack", None)], [b"text", None])
        for is_on in True, False:
            self.assertEqual(self.call("SetDebug", is_on), 0)
            self.call("ReportJson", "perf.data", "out")
        self.assertRegex(Path("utrace_report.log").read_text(), r'\AReportJson\("perf.data"\) = 0, .*\n\Z')

    def test_sample(self):
        text = subprocess.check_output([sys.executable, SOURCE / "samples/report/hottest.py", "perf.data"],
                                       env={**os.environ, "LD_LIBRARY_PATH": LIBRARY.parent})
        self.assertEqual(text, b"hw-cpu-cycles\n 75.00%  f(int, char)\n 25.00%  main\n")


if __name__ == "__main__":
    unittest.main(verbosity=2)
