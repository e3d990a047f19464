"""What the tests of typed tables share: recording, and the tables that `utrace decode --format json` implies."""
import json
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
import unittest
import warnings
from collections import defaultdict

import random_schema

BUILD, SOURCE = os.environ["UTRACE_BUILD"], os.environ["UTRACE_SRC"]
ORIGIN = ["time", "host", "rank", "pid", "process_id", "tid", "thread", "object", "lane", "seq", "cut_from"]
needs_library = unittest.skipIf("-fsanitize=" in os.environ["CFLAGS"], "Python cannot load a sanitized library")


def enter_package(interpreter=None):
    """Starts the test again, with the package and libraries of the build, in the Python that a variable names."""
    if interpreter and not os.environ.get(interpreter):
        print(f"skipped: {interpreter} does not name a Python that has the engines")
        sys.exit(77)
    if os.environ.get("PYTHONPATH") != SOURCE + "/python":
        python = os.environ[interpreter] if interpreter else sys.executable
        os.environ.update(PYTHONPATH=SOURCE + "/python", LD_LIBRARY_PATH=BUILD + "/.libs", PYTHONDONTWRITEBYTECODE="1")
        os.execvp(python, [python, *sys.argv])


def word(text):
    return "".join(f"\\x{byte:02x}" for byte in (text.encode() if isinstance(text, str) else text))


class TablesCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def record(self, script, host="n1", folder="dumps", rank=None, program="record_script"):
        environment = {"UTRACE_DIR": os.path.abspath(folder), "UTRACE_RING_DIR": os.path.abspath("rings")}
        if rank is not None:
            environment["UTRACE_IDENTITY"] = f"rank={rank}"
        subprocess.run([f"{BUILD}/tests/programs/{program}", host], input="\n".join([*script, "save", ""]), text=True,
                       env=environment, check=True)

    def utrace(self, *words, status=0):
        result = subprocess.run([BUILD + "/utrace", *words], capture_output=True, encoding="utf-8")
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def decode(self, *words):
        return [json.loads(line) for line in self.utrace("decode", "--format", "json", *words).stdout.split("\n")[:-1]]

    def record_random_structs(self, seed):
        """Leaves `dumps` and `schema.yaml`. Returns the schema's structs, and the decoded records of each."""
        warnings.filterwarnings("ignore", ".* does not fit the struct")
        schema, script = random_schema.random_trace(random.Random(seed), 30, 25)
        with open("schema.yaml", "w", encoding="utf-8") as file:
            file.write(schema)
        self.record(script, rank=3)
        records = defaultdict(list)
        for record in self.decode("--schema", "schema.yaml", "dumps"):
            records[record["struct"]].append(record)
        self.assertEqual(len(records), 30)
        return json.loads(schema)["structs"], records

    def assert_rows_are_records(self, rows, records, structs, convert):
        """`convert(field, value)` gives what a value of JSON should be in the table."""
        def cells(fields, values):
            for field in fields:
                value = (values or {}).get(field["name"])
                if field["type"] in structs and "count" not in field:
                    yield from cells(structs[field["type"]]["fields"], value)
                else:
                    yield None if value is None else convert(field, value)

        self.assertEqual(len(rows), len(records))
        for row, record in zip(rows, records):
            origin = [record.get("time_ns" if name == "time" else name) for name in ORIGIN if name != "process_id"]
            expected = [*origin, *cells(structs[record["struct"]]["fields"], record["fields"])]
            found = [value for name, value in row.items() if name != "process_id" and not name.endswith("_bits")]
            self.assertEqual(without_nan(found), without_nan(expected), list(row))


def without_nan(value):
    if isinstance(value, dict):
        return {name: without_nan(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(without_nan, value))
    return "nan" if isinstance(value, float) and math.isnan(value) else value


def as_in_arrow(structs):
    def element(field, value):
        if field["type"] in structs:
            return {member["name"]: convert(member, value[member["name"]]) if member["name"] in value else None
                    for member in structs[field["type"]]["fields"]}
        if "float" in field["type"]:
            return float(value) if field["type"] == "float64" else struct.unpack("f", struct.pack("f", float(value)))[0]
        return str(value) if "enum" in field or "flags" in field else value

    def convert(field, value):
        return [element(field, item) for item in value] if isinstance(value, list) else element(field, value)

    return convert


def damage_records(path):
    """Spoils the last block of records, which opening the dump does not read."""
    with open(path, "r+b") as file:
        data = file.read()
        headers = [at for at in range(len(data)) if data.startswith(data[:8], at) and data[at + 10] == 2]
        file.seek(headers[-1] + 70)
        file.write(bytes([data[headers[-1] + 70] ^ 0xFF]))
