"""What the tests of spans and slices share: tests/programs/span_script records, and `utrace` reads."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import report_case
from report_case import BUILD


class Case(report_case.Case):
    def record(self, lines, folder="dumps"):
        """Runs the script, which ends with a dump, and gives the numbers that it printed."""
        if folder == "dumps":
            shutil.rmtree(folder, ignore_errors=True)
        lines = lines.split(";") if isinstance(lines, str) else lines
        places = {"UTRACE_DIR": os.path.abspath(folder), "UTRACE_RING_DIR": os.path.abspath("rings")}
        done = subprocess.run([BUILD / "tests/programs/span_script"], input="\n".join([*lines, "dump\n"]), text=True,
                              env={**os.environ, **places}, stdout=subprocess.PIPE, check=True)
        return [int(line) for line in done.stdout.split()]

    def utrace(self, *words, status=0, says=r"\A\Z"):
        done = subprocess.run([BUILD / "utrace", *words], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(done.stderr, says)
        return done.stdout

    def json(self, *words, **expected):
        return [json.loads(line) for line in self.utrace(*words, "--format", "json", "dumps", **expected).splitlines()]

    def query(self, trace, *queries):
        """The rows that Perfetto's trace processor gives for each query. It must find no fault in the trace."""
        tool = Path(os.environ.get("UTRACE_TEST_SHARED", "/nonexistent"), "tools/perfetto-query")
        if not tool.exists() or not shutil.which("node"):
            self.skipTest("Perfetto's trace processor needs node and UTRACE_TEST_SHARED")
        faults = "select name from stats where value > 0 and severity != 'info'"
        marked = [part for query in (*queries, faults) for part in ("select 'next query'", query)]
        text = subprocess.run([tool, trace, *marked], stdout=subprocess.PIPE, text=True, check=True).stdout
        tables = [[line.split("\t") for line in part.splitlines() if line][1:]
                  for part in text.split("'next query'\nnext query\n")[1:]]
        self.assertEqual(tables.pop(), [])
        return tables
