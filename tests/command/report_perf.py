"""Fresh recordings of Linux perf, compared with its own report; and how binaries are found for them."""
import collections
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from report_case import SOURCE, Case, need

need("perf", "objcopy")
HOME = tempfile.TemporaryDirectory()
os.environ["HOME"] = HOME.name  # perf keeps a cache there.
DRAIN = "gpu::Queue::drain(unsigned long)"
OWN_FUNCTIONS = {"heavy_leaf", "compare_items", DRAIN}


def run(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True).stdout.decode()


def build(path, flags="-fno-omit-frame-pointer"):
    source = shlex.quote(f"{SOURCE}/tests/programs/report_workload.c")
    run(f"{os.environ['CC']} -O1 -g -D_GNU_SOURCE -pthread -Wl,--build-id {flags} {source} -o {path}")


def record(options):
    try:
        run(f"perf record -q -e cpu-clock -F 4000 -o perf.data {options} -- ./app 40")
    except subprocess.CalledProcessError:
        raise unittest.SkipTest(f"perf cannot or may not record with {options} here") from None


def setUpModule():
    build(f"{HOME.name}/app")


class Fresh(Case):
    # A busy machine loses samples, and its libraries may be updated or lack a recorded id.
    tolerated = r".*(samples were lost|warning: /(usr/)?lib).*\n"

    def setUp(self):
        super().setUp()
        shutil.copy(f"{HOME.name}/app", "app")

    def weights(self, *options, **expected):
        """By thread name and function, for the functions that have names."""
        weights = collections.Counter()
        for row in self.rows(None, "--sort", "comm,func", *options, **expected):
            weight, comm, function = row.split(" ", 2)
            weights[comm, "?" if re.search(r"[+@]0x", function) else function] += int(weight)
        return weights

    def functions(self, *options, **expected):
        return {function for _, function in self.weights(*options, **expected)}

    def assert_agrees_with_perf(self):
        theirs = collections.Counter()
        text = run("perf report -i perf.data --stdio --no-children -g none -F period,comm,sym -t '|'")
        for weight, comm, function in re.findall(r"^ *(\d+) *\|(\S+) *\|\[.\] (\S+)", text, re.M):
            theirs[comm, "?" if function.startswith("0x") else DRAIN if function.startswith("gpu::") else function] += int(weight)
        ours = self.weights(says="(?s).*")
        self.assertEqual(sum(ours.values()), sum(theirs.values()))
        self.assertEqual({key: ours[key] for key in theirs if key[1] in OWN_FUNCTIONS},
                         {key: weight for key, weight in theirs.items() if key[1] in OWN_FUNCTIONS})
        self.assertLessEqual({("before", "heavy_leaf"), ("after", "heavy_leaf"), ("app", DRAIN)}, set(ours))
        # Elsewhere the two may choose different aliases, or name what the other cannot.
        self.assertLess(sum((theirs - ours).values()), 0.03 * sum(ours.values()), theirs - ours)

    def assert_stacks(self, leaf, pattern):
        paths = {path: weight for path, weight in self.folded(None).items() if path.endswith(";" + leaf)}
        whole = sum(weight for path, weight in paths.items() if re.search(pattern + leaf, path))
        self.assertGreater(whole, 0.9 * sum(paths.values()), paths)

    def test_inlined_functions(self):
        record("-g")
        plain, inlined = self.folded(None), self.folded(None, "--inline")
        self.assertEqual([path for path in plain if "spin" in path.split(";")], [])
        in_leaf = sum(weight for path, weight in plain.items() if path.endswith(";heavy_leaf"))
        self.assertEqual(sum(weight for path, weight in inlined.items() if re.search(";heavy_leaf(;spin)?$", path)), in_leaf)
        self.assertGreater(sum(weight for path, weight in inlined.items() if path.endswith(";heavy_leaf;spin")), 0.9 * in_leaf)
        flat = sum(weight for (_, function), weight in self.weights("--inline").items() if function == "spin")
        self.assertEqual(flat, sum(weight for path, weight in inlined.items() if path.endswith(";spin")))

    def test_frame_pointers(self):
        record("-g")
        self.assert_agrees_with_perf()
        self.assert_stacks("heavy_leaf", r";(main|run_thread);work;(descend;)*")

    def test_raw_stacks(self):
        for flags in "-fomit-frame-pointer", "-fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -no-pie":
            build("app", flags)
            record("--call-graph dwarf")
            self.assert_agrees_with_perf()
            self.assert_stacks("heavy_leaf", r";(main|run_thread);work;(descend;)+")
            self.assert_stacks("compare_items", r"^[^;]+;(_start|[^;]*clone[^;]*|thread_start);.*;work;sort_items;.+;")

    def test_other_forms_of_the_file(self):
        for options in "-g -z", "-g -o - >perf.data", "--threads", "--buildid-mmap", "-B -d --sample-identifier":
            with self.subTest(options):
                run("rm -rf perf.data perf.data.old")
                record(options)
                self.assert_agrees_with_perf()

    def test_another_build_is_never_used(self):
        record("-N")
        os.mkdir("right"), os.mkdir("wrong")
        os.rename("app", "right/app")
        build("app", "-O2")
        shutil.copy("app", "wrong")
        self.assertFalse(self.functions(says=r"/app is not used: its build id is [0-9a-f]+, but") & OWN_FUNCTIONS)
        self.assertFalse(self.functions("--symbol-dir", "wrong", says="wrong/app is not used") & OWN_FUNCTIONS)
        self.assertLessEqual(OWN_FUNCTIONS, self.functions("--symbol-dir", "wrong,right", says="wrong/app is not used"))
        os.renames("right/app", f"root{os.getcwd()}/app")
        self.assertLessEqual(OWN_FUNCTIONS, self.functions("--symbol-dir", "root"))

    def test_without_a_build_id_a_newer_file_is_not_used(self):
        record("-B -N")
        later = os.stat("perf.data").st_mtime + 1
        os.utime("app", (later, later))
        self.assertFalse(self.functions(says="/app is not used: it has changed since perf.data") & OWN_FUNCTIONS)

    def test_separate_debug_files(self):
        os.mkdir("debug")
        run("objcopy --only-keep-debug app debug/names.debug && objcopy --strip-all --add-gnu-debuglink=debug/names.debug app")
        record("-N")
        self.assertFalse(self.functions() & OWN_FUNCTIONS)
        self.assertLessEqual(OWN_FUNCTIONS, self.functions("--symbol-dir", "debug"))
        digits = re.search(r"(\w+) \S*/app$", run("perf buildid-list -i perf.data"), re.M)[1]
        os.renames("debug/names.debug", f"store/.build-id/{digits[:2]}/{digits[2:]}.debug")
        os.remove("app")
        self.assertLessEqual(OWN_FUNCTIONS, self.functions("--symbol-dir", "store"))

    @unittest.skipUnless(shutil.which("xz"), "xz is not installed")
    def test_compressed_symbols_in_a_stripped_file(self):
        run("objcopy --only-keep-debug app mini && objcopy --strip-debug mini && xz mini && "
            "objcopy --strip-all --add-section .gnu_debugdata=mini.xz app")
        record("-N")
        self.assertLessEqual(OWN_FUNCTIONS, self.functions())


if __name__ == "__main__":
    if subprocess.run(f"perf record -q -N -e cpu-clock -o {HOME.name}/probe true", shell=True, capture_output=True).returncode:
        print("skipped: perf may not record here")
        sys.exit(77)
    unittest.main(verbosity=2)
