"""The runtime arrives with dlopen: in plugins that are unloaded again, late, twice over, and in CPython."""
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path
from signal import SIGABRT, SIGSEGV

from harness import (BUILD, LOADER, SOURCE, Case, compile_library, info, main, marks, records, resident, sized,
                     tell, unless_sanitized, upto)

GUEST = SOURCE / "tests/guest"
EMBEDDED = BUILD / "tests/guest/.libs/embedded.so"
PYTHON_HEADERS = Path(sysconfig.get_path("include"))
NO_SPARE_TLS = "glibc.rtld.optional_static_tls=0"


class Libraries(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.built = Path(folder.name)


@unless_sanitized
class Plugins(Libraries):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.plugin = compile_library(cls.built / "plugin.so", GUEST / "plugin.c")

    def load(self, line, *arguments, **options):
        return self.play(line, *arguments, program=[LOADER], **options)

    def test_unloading_again_and_again(self):
        rounds = sized(200, 1000)
        for plugin in self.each(self.plugin, EMBEDDED):
            process = self.start(f"cycle {plugin} 100 meet cycle {plugin} {rounds} meet fork abort", program=[LOADER],
                                 UTRACE_BUDGET="512K", UTRACE_CRASH=1)
            sizes = []
            for _ in range(2):
                self.meet(process)
                sizes.append(resident(process.pid))
                self.release(process)
            self.finish(process, -SIGABRT)
            self.assertLessEqual(sizes[1] - sizes[0], 256 * 1024)
            self.assertEqual(len(self.ring_files()), 1)
            self.assertEqual(marks(self.dumps)[0][-3:], upto(100 + rounds)[-3:])
            tell(f"{plugin.name}: resident after 100 loads: {sizes[0]} bytes; after {rounds} more: {sizes[1]}")

    def test_exit_after_unloading_removes_the_ring_file(self):
        self.load(f"cycle {self.plugin} 2 cycle {EMBEDDED} 2")
        self.assertEqual(self.ring_files(), [])

    def test_loads_when_static_tls_is_used_up(self):
        source = self.work / "hog.c"
        source.write_text('__thread char hog[64] __attribute__((tls_model("initial-exec")));\n'
                          "char *take(void) { return hog; }\n")
        compile_library(self.work / "hog.so", source, runtime=None)
        for number in range(200):
            shutil.copy(self.work / "hog.so", self.work / f"hog{number}.so")
        self.load(f"exhaust-tls ./hog open {self.plugin} cycle {self.plugin} 2 open {EMBEDDED}", UTRACE_KEEP="always")
        self.assertEqual(marks(self.rings), {0: upto(4)})

    def test_dumps_from_a_new_thread_while_others_hold_libcs_locks(self):
        for step, status in self.each(("save", 1), ("abort", -SIGABRT)):
            self.load(f"open {self.plugin} {step}-under-locks", status, UTRACE_CRASH=1, GLIBC_TUNABLES=NO_SPARE_TLS)
            self.assertEqual(marks(self.dumps), {0: [0]})

    def test_crash_dump_that_fails_does_not_hang_on_those_locks(self):
        self.dumps.touch()
        self.load(f"open {self.plugin} abort-under-locks", -SIGABRT, "Not a directory", UTRACE_CRASH=1, UTRACE_LOG=1,
                  GLIBC_TUNABLES=NO_SPARE_TLS)

    def test_plugins_may_share_a_name(self):
        equal = shutil.copy(self.plugin, self.work / "equal.so")
        other = compile_library(self.work / "other.so", GUEST / "plugin.c", "-DOTHER_LAYOUT")
        old = compile_library(self.work / "old.so", GUEST / "first_release_plugin.c")
        self.load(f"open {self.plugin} open {equal} open {other} open {old}", UTRACE_KEEP="always")
        found = records(self.only(self.ring_files()))
        self.assertEqual({record["object"] for record in found}, {"plugin"})
        self.assertEqual([record["fields"] for record in found],
                         [{"writer": 0, "number": 0, "echoes": [0] * 6}, {"writer": 0, "number": 1, "echoes": [1] * 6},
                          {"words": [0] + [2] * 7}, {"number": 3}])

    def test_exports_equal_the_version_script(self):
        listing = subprocess.run(["nm", "-D", "--defined-only", BUILD / ".libs/libutrace.so"], check=True,
                                 capture_output=True, text=True).stdout
        self.assertEqual(set(re.findall(r" [^A] (\w+)", listing)),
                         set(re.findall(r"(Utrace\w+);", (SOURCE / "runtime/libutrace.sym").read_text())))


@unless_sanitized
@unittest.skipUnless((PYTHON_HEADERS / "Python.h").exists(), "Python's headers are not installed")
class Python(Libraries):
    RECORD = "import first; a = first.create(); [first.submit(a, n) for n in range(10)]"
    FAULT = "import ctypes; ctypes.string_at(4096)"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        compile_library(cls.built / "first.so", GUEST / "extension.c", f"-I{PYTHON_HEADERS}")
        compile_library(cls.built / "second.so", GUEST / "extension.c", f"-I{PYTHON_HEADERS}", "-DMODULE=second",
                        runtime=EMBEDDED)

    def python(self, lines, *arguments, **variables):
        return self.play("", *arguments, program=[sys.executable, "-c", "\n".join(lines)], PYTHONPATH=self.built,
                         **variables)

    def objects(self, path):
        return sorted((record["object"], record["fields"]["number"]) for record in records(path))

    def test_uncaught_exception_leaves_the_records_and_success_does_not(self):
        self.python([self.RECORD])
        self.assertEqual(self.ring_files(), [])
        self.python([self.RECORD, "raise ValueError('lost')"], 1, "ValueError: lost\n\\Z")
        self.assertEqual(marks(self.only(self.ring_files())), {0: upto(10)})

    def test_two_copies_keep_two_rings_and_refuse_each_others_handles(self):
        both = [self.RECORD, "import second; b = second.create()",
                "assert (second.submit(b, 77), second.submit(a, 1), first.submit(b, 1)) == (0, -2, -2)"]
        expected = [("first", number) for number in range(10)] + [("second", 77)]
        self.python([*both, "raise ValueError('lost')"], 1, "ValueError: lost\n\\Z")
        self.assertEqual((len(self.ring_files()), self.objects(self.rings)), (2, expected))
        self.python([*both, self.FAULT], -SIGSEGV, UTRACE_CRASH=1)
        self.assertEqual((len(self.dump_files()), self.objects(self.dumps)), (2, expected))

    def test_faulthandler_still_prints_whichever_came_first(self):
        enable = "import faulthandler; faulthandler.enable()"
        for lines in self.each([enable, self.RECORD], [self.RECORD, enable]):
            self.python([*lines, self.FAULT], -SIGSEGV, "Fatal Python error: Segmentation fault", UTRACE_CRASH=1)
            self.assertEqual(self.only(info(self.dumps))["fault"]["signal"], SIGSEGV)
            self.assertEqual(marks(self.dumps), {0: upto(10)})

    def test_worker_of_multiprocessing(self):
        self.python([self.RECORD, "import multiprocessing",
                     "worker = multiprocessing.get_context('fork').Process(target=first.submit, args=(a, 77))",
                     "worker.start(); worker.join(); assert worker.exitcode == 0"])
        # It ends with _exit, which runs no code of the library.
        self.assertEqual(marks(self.only(self.ring_files())), {0: [77]})


if __name__ == "__main__":
    main()
