"""utrace.read, with no other package."""
import datetime
import gc
import glob
import gzip
import os
import pathlib
import subprocess
import sys
import unittest
import warnings

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from tables_case import ORIGIN, TablesCase, as_in_arrow, damage_records, enter_package, needs_library  # noqa: E402

enter_package()
import utrace  # noqa: E402

COUNTING = ["struct s", "field id 2 0 1", "object a,b 0 64", *(f"submit 0 {n:02x}" for n in range(20))]


@needs_library
class Reading(TablesCase):
    def test_random_layouts_give_the_values_of_json(self):
        structs, records = self.record_random_structs(10)
        trace = utrace.read("dumps", schema="schema.yaml")
        self.assertEqual(trace.keys(), list(records))
        for name, table in trace.items():
            self.assert_rows_are_records(list(table), records[name], structs, as_in_arrow(structs))
        self.assertEqual(list(trace), self.decode("--schema", "schema.yaml", "dumps"))

    def test_filters_are_those_of_the_command(self):
        for rank in range(3):
            self.record([*COUNTING, "thread", "struct t", "field x 2 0 1", "object c", "submit 0 07"], rank=rank)
        middle = self.decode("dumps")[30]
        when = datetime.datetime.fromtimestamp(middle["time_ns"] // 10**9, datetime.timezone.utc)
        for keywords, words in (
            ({"where": ["id > 3", "id < 9"], "rank": range(1, 3)}, ["--where", "id > 3 and id < 9", "--rank", "1-2"]),
            ({"object": ["a,b"], "pid": middle["pid"]}, ["--object", "a\\,b", "--pid", str(middle["pid"])]),
            ({"struct": "t", "tid": ["record_*"]}, ["--struct", "t"]),
            ({"last": 3}, ["--last", "3"]),
            ({"last": 2, "per_thread": True}, ["--last", "2", "--per-thread"]),
            ({"since": middle["time_ns"]}, ["--since", str(middle["time_ns"])]),
            ({"since": when, "until": datetime.timedelta(0)}, []),
        ):
            trace, expected = utrace.read(pathlib.Path("dumps"), **keywords), self.decode(*words, "dumps")
            self.assertEqual(list(trace), expected, keywords)
            self.assertEqual(sorted(row["time"] for _, table in trace.items() for row in table),
                             [record["time_ns"] for record in expected], keywords)
        self.assertEqual([row["id"] for row in utrace.read("dumps", rank=0)["s"].where("id > 16").where("id != 18")], [17, 19])

    def test_inputs_are_those_of_the_command_and_count_once(self):
        self.record(COUNTING)
        dump = pathlib.Path(glob.glob("dumps/*")[0])
        pathlib.Path("copy.gz").write_bytes(gzip.compress(dump.read_bytes()))
        for paths in (["copy.gz"], [dump, b"copy.gz"], [["dumps", "copy.gz"]]):
            self.assertEqual([row["id"] for row in utrace.read(*paths)["s"]], list(range(20)))

    def test_the_tables_that_are_listed(self):
        self.record(COUNTING)
        trace = utrace.read("dumps")
        self.assertEqual((trace.keys(), trace["s"].columns), (["s"], [*ORIGIN, "id"]))
        self.assertEqual([(row["host"], row["name"]) for row in trace["processes"]], [("n1", "record_script")])
        self.assertEqual([row["kept"] for row in trace["lanes"] if row["tid"]], [20])
        self.assertRaisesRegex(KeyError, "no table 'launch'; there are s, ", lambda: trace["launch"])
        self.record([], program="decode_events", folder="events")
        trace = utrace.read("events")
        self.assertEqual(trace.keys(), ["text", "track_events"])
        for row, record in zip(trace["track_events"], (record for record in trace if "event" in record)):
            for key in "event", "category", "name", "track", "track_id", "value", "flows", "flow_ends":
                self.assertEqual(row[key], record.get(key))
            self.assertEqual((row["event_time"], row["kernel"]), (record.get("event_time_ns"), record["args"].get("kernel")))

    def test_spans_and_symbols(self):
        pathlib.Path("schema.yaml").write_text("""version: 1
structs: {a: {fields: [{name: key, type: uint8}]}, b: {fields: [{name: key, type: uint8}, {name: f, type: uint8, show: hex}]},
          c: {fields: [{name: callback, type: uint64, show: symbol}]}}
spans: {work: {begin: a, end: b, key: key}}
objects: {o: [a, b, c]}
""")
        self.record(["object o", "submit 0 01", "submit 0 02", "submit 1 0100", "submit 1 0300", "submit 2 0700000000000000"])
        trace = utrace.read("dumps", schema="schema.yaml")
        self.assertEqual(trace.keys(), ["a", "b", "c", "spans"])
        times = [record["time_ns"] for record in trace]
        self.assertEqual(sorted((row["key"], row["state"], row["duration_ns"], row["begin_seq"], row["end_time"]) for row in trace["spans"]),
                         [(1, "closed", times[2] - times[0], 0, times[2]), (2, "open", None, 1, None), (3, "begin_lost", None, None, times[3])])
        self.assertEqual([row["key"] for row in trace["spans"].where("key == 2")], [2])
        self.assertEqual([(row["callback"], row["callback_address"]) for row in trace["c"]], [("7", 7)])

    def test_what_python_records_comes_back(self):
        program = ("import utrace; steps = utrace.Object('steps')\n"
                   "steps.record('step', number=7, loss=0.25, phase='train', last=False)\n"
                   "steps.record('step', number=8, last=True, note='é' * 500); utrace.report()")
        subprocess.run([sys.executable, "-c", program], check=True, env={**os.environ, "UTRACE_DIR": "dumps", "UTRACE_RING_DIR": "rings"})
        trace = utrace.read("dumps")
        self.assertEqual(trace.keys(), ["step"])
        self.assertEqual([{name: row[name] for name in trace["step"].columns[len(ORIGIN):] if row[name] is not None} for row in trace["step"]],
                         [record["fields"] for record in trace])
        self.assertEqual([(row["number"], row["last"], row["loss"]) for row in trace["step"]], [(7, False, 0.25), (8, True, None)])

    def test_failure_is_an_exception(self):
        self.record(COUNTING)
        self.assertRaisesRegex(utrace.ReadError, "absent.*No such file", utrace.read, "absent")
        self.assertRaisesRegex(utrace.UsageError, "no struct has a field 'idd'; the fields are id", utrace.read, "dumps", where="idd > 1")
        self.assertRaisesRegex(ValueError, "--rank takes numbers", utrace.read, "dumps", rank="x")
        self.assertRaisesRegex(utrace.UsageError, "NUL", utrace.read, "dumps\0x")
        self.assertRaisesRegex(utrace.UsageError, "at the end of", utrace.read("dumps")["s"].where, "id >")

    def test_damage_is_a_warning(self):
        self.record([*COUNTING, "struct s", "field id 2 0 1", "object c 64", "submit 0 " + "ab" * 60])
        damage_records(glob.glob("dumps/*")[0])
        trace = utrace.read("dumps")
        self.assertFalse(trace.damaged)
        with self.assertWarnsRegex(utrace.DamageWarning, "a block of 1 records of 'c'.* is lost") as caught:
            self.assertEqual(len(list(trace["s"])), 20)
        self.assertEqual((caught.filename, trace.damaged), (__file__, True))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            self.assertRaises(utrace.DamageWarning, list, utrace.read("dumps")["s"])
            self.assertRaisesRegex(utrace.ReadWarning, "no object matches", utrace.read, "dumps", object="none")

    def test_nothing_stays_open(self):
        self.record(COUNTING)
        kept = utrace.read("dumps")["s"]
        before = len(os.listdir("/proc/self/fd"))
        for _ in range(50):
            utrace.read("dumps")["s"].__arrow_c_stream__()
            next(iter(utrace.read("dumps")["s"]))
        gc.collect()
        capsule = kept.__arrow_c_stream__()
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)
        self.assertIn("arrow_array_stream", repr(capsule))


unittest.main(verbosity=2)
