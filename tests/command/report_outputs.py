"""The options and formats of `utrace report`."""
import gzip
import json
import os
import pty
import shutil
import struct
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from perf_data import BASIC, BRANCHES, IN_USER, hiperf, stack
from report_case import BUILD, SOURCE, Case

ODD_NAME = 'a"\\</script>\n\x1b[2J;é'


def profile(*stacks, **setup):
    """Each stack is a weight and then function indices, outermost first."""
    recording = hiperf(**setup)
    for weight, *functions in stacks:
        recording.sample(0, weight, chain=stack(*functions))
    return recording


def below_titles(text):
    return [line.rstrip() for line in text[text.index("Heating"):].splitlines()[1:]]


class Text(Case):
    def test_call_tree(self):
        recording = profile((5, 0, 1, 2), (2, 0, 1), (1, 0, 1, 1, 2))
        tree = ["100.00%      8 main", "           main", "           work", "     |- 25.00% [run in self function]",
                "     |- 62.50% leaf", "     |- 12.50% work", "               leaf"]
        self.assertEqual(below_titles(self.report(recording, "-s", "--sort", "func")), tree)
        self.assertEqual(below_titles(self.report(None, "-s", "--sort", "func", "--call-stack-limit-percent", "25")), tree[:5])
        self.assertIn("|- 62.50% 5/8 leaf", self.report(None, "-s", "--debug"))

    def test_filters_take_samples_not_groups(self):
        recording = profile((5, 0), (2, 1), (1, 2), names=["main", "f(int, char)", "g"])
        self.assertEqual(self.rows(recording, "--sort", "comm", "--funcs", "g,main"), ["6 app"])
        self.assertEqual(self.rows(None, "--sort", "comm", "--funcs", "f(int, char)", "--pids", "01"), ["2 app"])
        self.assertIn("Samples Count: 3\nEvent Count: 0\n", self.report(None, "--funcs", "g", "--dsos", "app"))
        self.assertEqual(self.rows(None, "--sort=func", "--hide-count", "--limit-percent", "25"), ["main", "f(int, char)"])

    def test_ties_go_by_the_keys_descending(self):
        recording = hiperf()
        for tid in 9, 100, 10:
            recording.sample(0x1008, tid=tid)
        self.assertEqual(self.rows(recording, "--sort", "tid"), ["1 100", "1 10", "1 9"])

    def test_branches(self):
        recording = hiperf(BASIC | BRANCHES)
        recording.sample(0, 50, branches=[(0x1008, 0x1108), (0x1108, 0x1208), (0x1008, 0x1108), (0x1008, 0x1208)])
        options = ("--branch", "--sort", "from_func,func")
        self.assertEqual(self.rows(recording, *options), ["2 main work", "1 work leaf", "1 main leaf"])
        self.assertEqual(self.rows(None, *options, "--from_funcs", "main", "--funcs", "leaf", "--from_dsos", "/app"), ["1 main leaf"])
        self.report(profile((1, 0)), "--branch", status=1, says="no branch stacks")

    def test_diff_joins_rows_that_changed_rank(self):
        names = ["shrunk", "grown", "gone", "new", "same"]
        Path("later").write_bytes(profile((2, 0), (10, 1), (3, 3), (5, 4), names=names).file())
        text = self.report(profile((50, 0), (20, 1), (5, 2), (25, 4), names=names), "--diff", "later", "--sort", "func")
        self.assertEqual(below_titles(text), ["20.00%  +30.00%    20 grown", "        +15.00%     3 new", "25.00%  +0.00%    25 same",
                                              " 5.00%              5 gone", "50.00%  -40.00%    50 shrunk"])
        limited = self.report(None, "--diff", "later", "--sort", "func", "--limit-percent", "16")
        self.assertEqual([line.split()[-1] for line in below_titles(limited)], ["grown", "same"])
        self.assertIn("app;grown 20 10\n", self.report(None, "--diff", "later", "--folded"))
        self.assertIn("<<Hiperf Report>>", self.report(None, "--diff", "later", "-s", says="--diff is ignored"))
        ours, theirs = pty.openpty()
        subprocess.run([BUILD / "utrace", "report", "--diff", "later"], stdout=theirs, env={"TERM": "xterm"}, check=True)
        os.close(theirs)
        self.assertIn(b"\x1b[31m20.00%  \x1b[32m+30.00% \x1b[0m", os.read(ours, 4096))
        os.close(ours)

    def test_absolute_diff(self):
        names = ["kernel", "grown", "gone", "new"]
        Path("later").write_bytes(profile((50, 0), (1045, 1), (3, 3), names=names).file())
        text = self.report(profile((50, 0), (45, 1), (5, 2), names=names), "--diff", "later", "--sort", "func", "--absolute")
        self.assertIn("Event Count: 100 before, 1098 after\nHeating Change count func", text)
        self.assertEqual(below_titles(text), [" 45.00%  +1000    45 grown", "            +3     3 new", " 50.00%     +0    50 kernel",
                                              "  5.00%     -5     5 gone"])
        self.report(None, "--absolute", status=2, says="--absolute needs --diff")

    def test_names_stay_text(self):
        recording = profile((1, 0), (2, 1), names=[ODD_NAME, b"\xff"])
        self.assertEqual(self.rows(recording, "--sort", "func"), [r"2 \xff", r'1 a"\</script>\n\x1b[2J;é'])
        self.assertEqual(list(self.folded(None)), [r"app;\xff", r'app;a"\</script>\n\x1b[2J:é'])
        text = self.report(None, "--json", "-o", "-")
        self.assertNotIn("<", text)
        self.assertEqual(json.loads(text)["SymbolMap"]["0"]["symbol"], ODD_NAME)


class Usage(Case):
    def test_wrong_usage_leaves_the_output_alone(self):
        Path("out").write_text("kept")
        for words, says in [("--sort count", "--sort count"), ("--sort object", "the keys of perf.data are"),
                            ("--limit-percent 101", "0 to 100"), ("--call-stack-limit-percent nan", "0 to 100"),
                            ("--pids 1,x", "takes numbers"), ("--json --proto", "exclude each other"),
                            ("--weight bytes", "for dumps"), ("--ranks 1", "for dumps"), ("--since 1s", "for dumps"),
                            ("--nothing", "unknown option"), ("--sort", "needs a value"), ("--input=", "not empty")]:
            self.assertEqual(self.report(profile((1, 0)), "-o", "out", *words.split(), status=2, says=says), "")
        self.report(None, "-o", "out", "--symbol-dir", "missing", status=1, says="missing: No such file")
        self.report(None, "-o", "out", "-i", "missing", status=1, says="missing: cannot open")
        self.report(None, "-o", "out", "-i", "perf.data", "-i", "perf.data", status=1, says="cannot be joined")
        self.assertEqual(Path("out").read_text(), "kept")

    def test_no_recording_is_overwritten(self):
        data = profile((1, 0)).file()
        os.symlink("perf.data", "link")
        Path("other").write_bytes(data)
        self.report(data, "-o", "link", status=1, says="also an input")
        Path("packed").write_bytes(gzip.compress(data))
        self.report(None, "-i", "packed", "-o", "./packed", status=1, says="also an input")
        self.report(None, "-o", "other", status=1, says="would overwrite a recording")
        self.assertEqual([Path("perf.data").read_bytes(), Path("other").read_bytes()], [data, data])
        self.report(None, "-o", "/dev/full", status=1, says="cannot write")

    def test_default_outputs_and_dumped_options(self):
        for option in "--json", "--proto", "--html":
            self.assertEqual(self.report(profile((1, 0)), option), "")
        self.assertEqual(sorted(os.listdir()), ["perf.data", "perf.html", "perf.json", "perf.proto"])
        self.assertEqual(self.report(None, "--dumpoptions", "--diff", "perf.data", "-o", "out"),
                         "input: perf.data\ndiff input: perf.data\noutput: out\nsort keys: comm,dso,func\n")
        self.assertIn("Heating Diff", Path("out").read_text())


class Exports(Case):
    def recording(self):
        recording = profile((5, 0, 1, 1), (2, 0))
        recording.features.update({4: recording.text("5.10"), 6: recording.text("arm"), 11: recording.text("hiperf record"),
                                   193: recording.text("./app"), 194: recording.text("noon")})
        recording.comm(1, 2, "helper")
        recording.mmap(1, 0x900000, 0x1000, "/plain.so")
        recording.sample(0, 3, tid=2, time=9, chain=[IN_USER, 0x900004, 0x55])
        recording.record(2, recording.words([100, 30]))
        recording.record(13, recording.words([4]))
        return recording

    def test_json(self):
        def node(symbol, own, total, *children):
            return {"selfEvents": own, "subEvents": total, "symbol": symbol, "callStack": list(children)}

        def lib(file, weight, *functions):
            return {"fileId": file, "eventCount": weight, "functions": [{"symbol": one[0], "counts": one[1:]} for one in functions]}

        threads = [{"tid": 1, "eventCount": 7, "sampleCount": 2, "libs": [lib(0, 7, [0, 1, 2, 7], [1, 1, 5, 5])],
                    "CallOrder": node(-1, 0, 7, node(0, 2, 7, node(1, 0, 5, node(1, 5, 5)))),
                    "CalledOrder": node(-1, 0, 7, node(0, 2, 2), node(1, 0, 5, node(1, 0, 5, node(0, 5, 5))))},
                   {"tid": 2, "eventCount": 3, "sampleCount": 1, "libs": [lib(1, 3, [3, 1, 3, 3]), lib(2, 0, [4, 0, 0, 3])],
                    "CallOrder": node(-1, 0, 3, node(4, 0, 3, node(3, 3, 3))),
                    "CalledOrder": node(-1, 0, 3, node(3, 0, 3, node(4, 3, 3)))}]
        symbols = [(0, "main"), (0, "work"), (0, "leaf"), (1, "/plain.so+0x4"), (2, "helper@0x55")]
        expected = {"deviceTime": "noon", "deviceType": "elsewhere 5.10 arm", "osVersion": "5.10", "deviceCommandLine": "hiperf record",
                    "totalRecordSamples": 3, "processNameMap": {1: "app"}, "threadNameMap": {1: "app", 2: "helper"},
                    "symbolsFileList": ["/app", "/plain.so", "helper"],
                    "SymbolMap": {number: {"file": file, "symbol": name} for number, (file, name) in enumerate(symbols)},
                    "recordSampleInfo": [{"eventConfigName": "hw-cpu-cycles", "eventCount": 10,
                                          "processes": [{"pid": 1, "eventCount": 10, "threads": threads}]}]}
        text = self.report(self.recording(), "--json", "-o", "-", "--tids", "2", "--funcs", "none", "--sort", "dso", says="34 samples were lost")
        self.assertEqual(text, json.dumps(expected, separators=(",", ":")))
        self.assertIn('"funcName":"main","nodeIndex":1,"reversed":0', self.report(None, "--json", "-o", "-", "--debug", says="lost"))

    def decode(self, data, limit=None):
        """protoc's text for the records, which it reads as the repeated field of one message."""
        self.assertEqual(data[:12], b"HIPERF_PB_\1\0")
        at, records = 12, []
        while (size := struct.unpack_from("<I", data, at)[0]) > 0:
            records.append(b"\x0a" + bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14]) + data[at + 4:at + 4 + size])
            at += 4 + size
        self.assertEqual(at + 4, len(data))
        Path("all.proto").write_text('syntax = "proto2"; import "report_record.proto"; message All { repeated utrace.report.Record r = 1; }')
        done = subprocess.run(["protoc", "-I.", f"-I{SOURCE}/decoder/analysis/profile", "--decode=All", "all.proto"], check=True,
                              input=b"".join(records[:limit]), capture_output=True)
        return [record.strip() for record in (" " + " ".join(done.stdout.decode().split())).split(" r { ")[1:]]

    @unittest.skipUnless(shutil.which("protoc"), "protoc is not installed")
    def test_proto(self):
        def frame(index):
            return f"frames {{ function_start: {0x100 * index} file_id: 0 function_index: {index} loaded_start: {0x1000 + 0x100 * index} }}"

        self.report(self.recording(), "--proto", says="lost")
        self.assertEqual(self.decode(Path("perf.proto").read_bytes()), [
            'info { event_names: "hw-cpu-cycles" workload: "./app" } }',
            'file { id: 0 path: "/app" function_names: "main" function_names: "work" function_names: "leaf" } }',
            'file { id: 1 path: "/plain.so" } }',
            'thread { tid: 1 pid: 1 name: "app" } }',
            f"sample {{ time: 1 tid: 1 {frame(1)} {frame(1)} {frame(0)} weight: 5 event_index: 0 }} }}",
            f"sample {{ time: 1 tid: 1 {frame(0)} weight: 2 event_index: 0 }} }}",
            'thread { tid: 2 pid: 1 name: "helper" } }',
            "sample { time: 9 tid: 2 frames { function_start: 4 file_id: 1 function_index: -1 loaded_start: 9437188 } "
            "frames { function_start: 0 loaded_start: 85 } weight: 3 event_index: 0 } }",
            "statistic { samples: 3 lost: 34 } }"])

    @unittest.skipUnless(shutil.which("protoc") and os.environ.get("UTRACE_TEST_SHARED"), "needs protoc and the real files")
    def test_our_schema_reads_hiperf_s_own_output(self):
        records = self.decode(Path(os.environ["UTRACE_TEST_SHARED"], "corpus/hiperf/proto_test").read_bytes(), 200)
        self.assertEqual({record.split()[0] for record in records}, {"info", "file", "thread", "sample"})
        self.assertNotRegex(" ".join(records), r" \d+(:| \{) ")


if __name__ == "__main__":
    unittest.main(verbosity=2)
