"""Recording from Python, each case in a process of its own, read back through `utrace decode`."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest

SOURCE, BUILD = os.environ["UTRACE_SRC"], os.environ["UTRACE_BUILD"]
PACKAGES = f"{SOURCE}/python"


@unittest.skipIf("-fsanitize=" in os.environ["CFLAGS"], "Python cannot load a sanitized library")
class Recording(unittest.TestCase):
    def setUp(self):
        work = tempfile.TemporaryDirectory()
        self.addCleanup(work.cleanup)
        self.work = work.name

    def run_python(self, source, **settings):
        with open(f"{self.work}/job.py", "w", encoding="utf-8") as file:
            file.write(textwrap.dedent(source).lstrip("\n"))
        environment = {
            "PYTHONPATH": PACKAGES,
            "LD_LIBRARY_PATH": f"{BUILD}/.libs",
            "UTRACE_DIR": f"{self.work}/dumps",
            "UTRACE_RING_DIR": f"{self.work}/rings",
            "UTRACE_KEEP": "always",
        }
        done = subprocess.run(
            [sys.executable, "-B", "job.py"], cwd=self.work, env=environment | settings, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def records(self, path="rings"):
        command = [f"{BUILD}/utrace", "decode", "--format", "json", "--call-site", os.path.join(self.work, path)]
        return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]

    def place(self, record):
        site = record["site"]
        return os.path.basename(site["file"]), site["line"], site["function"]

    def test_values_keep_their_types_and_their_line(self):
        self.run_python("""
            import utrace
            steps = utrace.Object("steps")
            def train():
                for number in range(3):
                    steps.record("step", number=-number, loss=0.25, phase="tr\\u00e4in", name="x", last=number == 2)
            train()
            steps.record("empty")
        """)
        records = self.records()
        self.assertEqual([(r["object"], r["struct"]) for r in records], [("steps", "step")] * 3 + [("steps", "empty")])
        self.assertEqual(records[2]["fields"], {"number": -2, "loss": 0.25, "phase": "träin", "name": "x", "last": True})
        self.assertIs(records[0]["fields"]["last"], False)
        self.assertEqual([self.place(r) for r in records[2:]], [("job.py", 5, "train"), ("job.py", 7, "<module>")])

    def test_one_line_may_record_values_of_any_type(self):
        self.run_python("""
            import enum, fractions, utrace
            Color = enum.IntEnum("Color", "RED")
            things = utrace.Object("things")
            for value in [1, 2**63, -1, 2**64, 1.5, True, None, "a\\ud800", b"\\x01\\xff", Color.RED,
                          fractions.Fraction(1, 4), [1], 2]:
                things.record("thing", value=value)
            for name, key in [("a", "x"), ("b", "x"), ("b", "y")]:
                things.record(name, **{key: 1})
            things.record("long", text="\\u20ac" * 100000, after=7)
        """)
        *things, a, b, c, long = self.records()
        expected = [1, 2**63, -1, hex(2**64), 1.5, True, None, "a\\ud800", "01ff", "RED", 0.25, "[1]", 2]
        self.assertEqual([repr(r.get("fields", {}).get("value")) for r in things], list(map(repr, expected)))
        self.assertEqual([(r["struct"], *r["fields"]) for r in (a, b, c)], [("a", "x"), ("b", "x"), ("b", "y")])
        self.assertEqual((long["fields"]["text"][:30], long["fields"]["after"]), ("€" * 30, 7))

    def test_names_are_never_run(self):
        done = self.run_python("""
            import utrace
            utrace.Object("things").record('"); print("ran', **{"x]; print('ran')#": 1})
        """)
        self.assertEqual(done.stdout, "")

    def test_what_the_library_refuses_is_a_warning(self):
        done = self.run_python("""
            import utrace
            utrace.Object("x" * 40).record("lost", number=1)
            utrace.Object("good").record("kept", number=2)
        """)
        self.assertRegex(done.stderr, r"job.py:2: RuntimeWarning: utrace: .*31")
        self.assertEqual([r["struct"] for r in self.records()], ["kept"])

    def test_switching_closing_and_forking(self):
        self.run_python("""
            import os, utrace
            steps = utrace.Object("steps")
            def record(number):
                steps.record("step", number=number)
            steps.enabled = False
            assert not steps.enabled
            record(0)
            steps.enabled = True
            record(1)
            if os.fork() == 0:
                record(2)
                os._exit(0)
            os.wait()
            steps.close()
            record(3)
        """)
        parent, child = self.records()
        self.assertEqual((parent["fields"], child["fields"]), ({"number": 1}, {"number": 2}))
        self.assertNotEqual(parent["pid"], child["pid"])

    def test_slices_nest_and_tell_of_exceptions(self):
        self.run_python("""
            import contextlib, utrace
            with utrace.Slice("epoch", number=-3, rate=0.5, data="train", warm=True, seed=2**63):
                with contextlib.suppress(KeyError), utrace.Slice("load", category="io"):
                    raise KeyError
                with utrace.Slice("hidden", category="off"):
                    pass
        """, UTRACE_ENABLE="-off")
        records = self.records()
        self.assertEqual(
            [(r["event"], r["category"], r.get("name"), r["args"]) for r in records],
            [
                ("begin", "python", "epoch", {"number": -3, "rate": 0.5, "data": "train", "warm": True, "seed": 2**63}),
                ("begin", "io", "load", {}),
                ("end", "io", None, {"raised": "KeyError"}),
                ("end", "python", None, {}),
            ],
        )
        self.assertEqual([self.place(r)[1] for r in records], [2, 3, 3, 2])

    def test_handler_and_report(self):
        done = self.run_python("""
            import logging, utrace
            logging.getLogger().addHandler(utrace.Handler())
            def load():
                logging.getLogger("data").warning("shard %d is missing", 7)
            load()
            logging.info("below the level")
            print(utrace.report("stalled"))
        """)
        self.assertIn("stalled", done.stdout)
        (record,) = self.records(done.stdout.strip())
        self.assertEqual(record["fields"], {"level": "WARNING", "logger": "data", "text": "shard 7 is missing"})
        self.assertEqual(self.place(record), ("job.py", 4, "load"))

    def test_a_failed_report_raises(self):
        self.run_python("""
            import utrace
            utrace.Object("steps").record("step")
            try:
                utrace.report()
            except OSError as error:
                assert "/dev/null" in str(error), error
            else:
                raise AssertionError
        """, UTRACE_DIR="/dev/null/dumps")

    def test_without_the_library_nothing_happens(self):
        done = self.run_python("""
            import ctypes, logging
            def refuse(self, name, **_):
                raise OSError(f"{name}: cannot open shared object file")
            ctypes.CDLL.__init__ = refuse
            import utrace
            steps = utrace.Object("steps")
            with utrace.Slice("step"):
                steps.record("step", number=1)
            logging.getLogger().addHandler(utrace.Handler())
            logging.error("lost")
            steps.close()
            print(steps.enabled, utrace.report())
        """)
        self.assertEqual((done.stdout, done.stderr), ("False None\n", ""))
        self.assertEqual(os.listdir(self.work), ["job.py"])

    def test_startup_folder_runs_the_users_sitecustomize_and_leaves_a_strange_torch_alone(self):
        os.makedirs(f"{self.work}/site/torch")
        for name, text in [("sitecustomize.py", "print('theirs')"), ("torch/__init__.py", "__version__ = '99'")]:
            with open(f"{self.work}/site/{name}", "w", encoding="utf-8") as file:
                file.write(text)
        done = self.run_python("""
            import importlib.util, sys
            assert importlib.util.find_spec("torch") and "utrace" not in sys.modules and "ctypes" not in sys.modules
            import torch
            print(torch.__version__, "utrace.torch" in sys.modules)
        """, PYTHONPATH=f"{PACKAGES}/utrace/_startup:{self.work}/site")
        self.assertEqual(done.stdout, "theirs\n99 True\n")
        self.assertRegex(done.stderr, r"\Autrace: cannot record the collectives of PyTorch 99: .*\n\Z")


if __name__ == "__main__":
    unittest.main(verbosity=2)
