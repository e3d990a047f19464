"""Call sites and inlined callers of libraries built in many ways, against llvm-symbolizer; and debuginfod."""
import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from report_case import BUILD, SOURCE, Case, need

need("gcc", "g++", "clang", "llvm-symbolizer", "objcopy", "readelf", "dwz")
HOME = tempfile.TemporaryDirectory()
BUILT = Path(HOME.name).resolve()
for variable in "DEBUGINFOD_URLS", "DEBUGINFOD_CACHE_PATH", "XDG_CACHE_HOME":
    os.environ.pop(variable, None)
os.environ.update(HOME=HOME.name, UTRACE_DIR="dumps", UTRACE_RING_DIR="rings")

BUILDS = {f"{compiler}-{name}": f"{compiler} {flags}" for compiler in ("gcc", "clang") for name, flags in [
    ("plain", "-O2"), ("lto", "-O2 -flto"), ("split", "-O2 -gsplit-dwarf"), ("split4", "-O2 -gsplit-dwarf -gdwarf-4"),
    ("c++", "-O2 -x c++")]}
BUILDS["gcc-unoptimised"] = "gcc -O0"


def run(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def setUpModule():
    """The source has a relative path, which the compilers then record."""
    os.chdir(BUILT)
    os.mkdir("src")
    shutil.copy(SOURCE / "tests/programs/inlined_sites.c", "src")
    for name, command in BUILDS.items():
        compile_unit = f"{command} -g -fPIC -I'{SOURCE}/include' -c src/inlined_sites.c"
        run(f"{compile_unit} -o {name}.o && {compile_unit} -DOTHER_UNIT -o {name}-other.o && "
            f"{command.replace('-x c++', '')} -g -shared -Wl,--build-id {name}.o {name}-other.o -o {name}")


def record(*libraries):
    shutil.rmtree("dumps", ignore_errors=True)
    subprocess.run([BUILD / "tests/programs/plugin_host", *libraries], check=True)


def chain_of(site):
    return [(frame.get("function"), frame.get("file"), frame.get("line")) for frame in (site, *site.get("inlined_into", []))]


def build_id(path):
    return re.search(r"Build ID: (\w+)", run(f"readelf -n {path}"))[1]


class Sites(Case):
    def decode(self, *options, says=r"\A\Z"):
        done = subprocess.run([BUILD / "utrace", "decode", "--call-site", *options], capture_output=True, text=True, check=True)
        self.assertRegex(done.stderr, says)
        return done.stdout

    def records(self, path="dumps", **expected):
        return [json.loads(line) for line in self.decode("--format", "json", path, **expected).splitlines()]

    def chains(self, **expected):
        return [chain_of(found["site"]) for found in self.records(**expected)]

    def test_each_build_agrees_with_llvm_symbolizer(self):
        record(*(BUILT / name for name in BUILDS))
        records = self.records()
        self.assertEqual(len(records), 4 * len(BUILDS) + 2 * 2)
        # llvm-symbolizer 14 misses the inlined calls in clang's split units. Unsplit, the code is the same.
        questions = "".join(f"{re.sub('clang-split4?$', 'clang-plain', site['module'])} {site['offset'] - 1:#x}\n"
                            for site in (found["site"] for found in records))
        answers = subprocess.run(["llvm-symbolizer", "--output-style=JSON"], input=questions, capture_output=True, text=True, check=True)
        for found, answer in zip(records, answers.stdout.splitlines(), strict=True):
            theirs = [(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in json.loads(answer)["Symbol"]]
            self.assertRegex(theirs[0][1], r"/utrace\w*\.h$")
            theirs = [frame for frame in theirs if frame[1].endswith("/inlined_sites.c")]
            ours = chain_of(found["site"])
            with self.subTest(build=found["object"], record=found["text"]):
                self.assertEqual([frame[1:] for frame in ours], [frame[1:] for frame in theirs])
                # Demanglers spell lambdas in their own ways.
                self.assertEqual([re.sub(r"flush\(\)::.*", "lambda", frame[0]) for frame in ours],
                                 [re.sub(r"flush\(\)::.*", "lambda", frame[0]) for frame in theirs])
        functions = {(found["object"], found["text"]): [frame[0] for frame in chain_of(found["site"])] for found in records}
        for compiler in "gcc", "clang":
            self.assertEqual(functions[f"{compiler}-lto", "other"], ["from_other_unit", "run"])
            self.assertEqual(functions[f"{compiler}-split", "block"], ["note", "note_each", "run"])
            self.assertEqual(functions[f"{compiler}-c++", "class"][-1], "driver::Queue::flush()")

    def test_text_packs_and_profiles_have_the_callers(self):
        shutil.copy(BUILT / "gcc-lto", "lib")
        record("./lib")
        self.assertRegex(self.decode("dumps"), r"block at note \(inlined_sites.c:\d+, lib\+0x\w+\) "
                                               r"inlined in note_each \(inlined_sites.c:\d+\) inlined in run \(inlined_sites.c:\d+\)\n")
        self.assertEqual(self.folded(None, "dumps", "--sort", "func"), {"run": 1, "note": 2, "from_other_unit": 1})
        self.assertEqual(self.folded(None, "dumps", "--sort", "func", "--inline"),
                         {"run": 1, "run;note": 1, "run;note_each;note": 1, "run;from_other_unit": 1})
        records = self.records()
        subprocess.run([BUILD / "utrace", "pack", "-o", "pack", "dumps"], check=True)
        os.remove("lib")
        self.assertEqual(self.records("pack"), records)

    def test_packed_and_separate_debug_information(self):
        shutil.copy(BUILT / "gcc-lto", "lib")
        record("./lib")
        expected = self.chains()
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method):
                run(f"objcopy --compress-debug-sections={method} {BUILT}/gcc-lto lib")
                self.assertEqual(self.chains(), expected)
                run("objcopy --only-keep-debug lib lib.debug && objcopy --strip-all --add-gnu-debuglink=lib.debug lib")
                self.assertEqual(self.chains(), expected)

    def test_split_information_that_is_missing_is_named(self):
        record(BUILT / "gcc-split")
        os.rename(BUILT / "gcc-split.dwo", "kept")
        self.addCleanup(shutil.move, Path("kept").resolve(), BUILT / "gcc-split.dwo")
        chains = self.chains(says=r"\Autrace: warning: .*gcc-split: its debug information in gcc-split.dwo is missing.*\n\Z")
        self.assertEqual(chains[:3], [[("run", None, None)]] * 3)

    def test_debuginfod(self):
        """As distributions serve it: a stripped binary, its debug file, and what dwz has taken out of that."""
        run(f"cp {BUILT}/gcc-plain lib && cp {BUILT}/gcc-unoptimised second")
        record("./lib")
        expected = self.chains()
        run("dwz -m shared -M /absent/shared lib second && objcopy --only-keep-debug lib debug && objcopy --strip-all lib")
        for path, part in ("lib", "executable"), ("debug", "debuginfo"), ("shared", "debuginfo"):
            os.renames(path, f"served/buildid/{build_id(path)}/{part}")
        requests = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

        server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory="served"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        with mock.patch.dict(os.environ, DEBUGINFOD_CACHE_PATH=os.path.abspath("cache"), no_proxy="127.0.0.1"):
            self.assertEqual(self.chains(says="no binary for .*/lib "), [[(None, None, None)]] * 4)
            self.assertEqual(requests, [])
            with mock.patch.dict(os.environ, DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}"):
                self.assertEqual(self.chains(), expected)
            self.assertEqual(self.chains(), expected)
        os.renames("cache", "home/.cache/debuginfod_client")
        with mock.patch.dict(os.environ, HOME=os.path.abspath("home")):
            self.assertEqual(self.chains(), expected)
        self.assertEqual(len(requests), 3)


if __name__ == "__main__":
    unittest.main(verbosity=2)
