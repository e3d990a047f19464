#!/usr/bin/env python3
"""Spans and device time: `utrace spans`, and spans in the other commands."""
import math
import os
import random
import re
import sys
import unittest
from pathlib import Path

sys.path.insert(0, os.path.join(os.environ["UTRACE_SRC"], "tests/support"))
from span_case import Case

DECLARE = "declare kernel launch completion key"
START = f"object 0 64;{DECLARE};"
CLOCKED = """
structs:
  launch: {size: 40, fields: [{name: key, type: uint64}, {name: serial, type: uint64}, {name: ticks, type: %(type)s, clock: gpu0}]}
  completion: {size: 40, fields: [{name: key, type: uint64}, {name: ended, type: uint64}, {name: ticks, type: %(type)s, clock: gpu0}]}
"""


def counts(row):
    return row["closed"], row["open"], row["unknown"], row["begin_lost"]


def may_be_overtaken(records, launches):
    """The launches that follow another thread's completion of their key, whose own launch is lost."""
    last = {}
    for record in records:
        before, last[record["fields"]["key"]] = last.get(record["fields"]["key"]), record
        if record["struct"] == "launch" and before and before["struct"] == "completion":
            if before["tid"] != record["tid"] and before["fields"]["ended"] not in launches:
                yield record["fields"]["serial"]


class Spans(Case):
    def counts(self, script, *options):
        self.record(script)
        (row,) = self.json("spans", *options)
        return counts(row)

    def test_any_thread_and_object_may_end_a_span_and_keys_are_reused(self):
        script = START + "object 1 64;launch 0 7 1;launch 0 8 2;thread 1;completion 1 7 1;launch 1 7 3;thread 0;"
        self.assertEqual(self.counts(script + "completion 0 7 3;launch 0 8 4;completion 0 8 4;completion 0 9 5"), (3, 1, 0, 1))
        (span,) = self.json("spans", "--open")
        self.assertEqual((span["span"], span["key"]), ("kernel", 8))
        self.assertEqual([span["begin"]], self.json("decode", "--where", "serial == 2"))
        self.assertRegex(self.utrace("spans", "--open", "dumps"), r"\Akernel 0x8, open for [0-9.]+[mun]?s: .* launch: key=0x8 serial=2 .*\n\Z")
        self.assertRegex(self.utrace("spans", "dumps"), r"\Aspan +closed +open +unknown +no-begin +p50 +p90 +p99 +max\nkernel +3 +1 +0 +1( +[0-9.]+[mun]?s){4}\n\Z")

    def test_by_and_filters(self):
        self.record(START + ";".join(f"launch 0 {n} {n};thread 1;completion 0 {n} {n % 2};thread 0" for n in range(12)))
        rows = self.json("spans", "--by", "queue,ended")
        self.assertEqual([(row["by"], row["closed"]) for row in rows], [({"queue": q, "ended": e}, 2) for q in range(3) for e in range(2)])
        self.assertEqual([row["by"] for row in self.json("spans", "--by", "kernel,object")],
                         [{"kernel": "gemm", "object": "q0"}, {"kernel": "soft\nmax", "object": "q0"}])
        self.assertEqual([line.split()[1] for line in self.utrace("spans", "--by", "serial", "dumps").splitlines()[1:]], [str(n) for n in range(12)])
        self.assertIn(r'"soft\nmax"', self.utrace("spans", "--by", "kernel", "dumps"))
        self.assertEqual(counts(self.json("spans", "--where", "queue == 1", "--struct", "launch")[0]), (4, 0, 0, 0))
        self.utrace("spans", "--by", "queu", "dumps", status=2, says="no span has a field 'queu'; there are: key, serial, queue")
        self.utrace("spans", "--span", "kern", "dumps", status=2, says="no span 'kern' is declared; there are: kernel")

    def test_unknown_is_not_open(self):
        script = f"object 6 64;object 7 16;{DECLARE};launch 6 1 1;launch 6 2 2;completion 7 1 1;noise 7 5000;launch 6 3 3"
        self.assertEqual(self.counts(script), (0, 1, 2, 0))
        self.assertEqual([span["key"] for span in self.json("spans", "--open", says="2 spans are not listed")], [3])
        self.assertEqual(counts(self.json("spans", "--since", "complete")[0]), (0, 1, 0, 0))
        self.assertEqual([record["fields"]["key"] for record in self.json("decode", "--since", "complete", "--struct", "launch,completion")], [3])
        self.utrace("spans", "--until", "complete", "dumps", status=2, says="is for --since")
        # A lane that cannot hold an end hides none.
        self.assertEqual(self.counts(f"object 6 16;object 7 16;{DECLARE};launch 6 1 1;thread 1;noise 6 5000"), (0, 1, 0, 0))

    def test_ends_that_were_not_recorded_or_not_dumped(self):
        script = f"object 6 16;object 7 16;{DECLARE};launch 6 1 1;"
        self.assertEqual(self.counts(script + "off 7;completion 7 1 1"), (0, 0, 1, 0))
        self.record(script + "completion 7 1 1;dump 6")
        (part,) = Path("dumps").glob("*part*")
        self.assertRegex(self.utrace("spans", part), r"kernel +0 +0 +1 +0 ")
        (whole,) = set(Path("dumps").glob("*.utrace")) - {part}
        whole.write_bytes(whole.read_bytes()[:-40])
        self.assertRegex(self.utrace("spans", whole, status=3, says="."), r"kernel +[01] +0 ")

    def test_an_end_that_overtakes_its_begin(self):
        self.assertEqual(self.counts(START + "thread 1;completion 0 1 1;thread 0;launch 0 1 1"), (1, 0, 0, 0))
        self.assertEqual(self.counts(START + "completion 0 1 1;launch 0 1 1"), (0, 1, 0, 1))

    def test_an_end_with_a_reused_key_may_be_that_of_an_overwritten_begin(self):
        start = f"object 6 16;object 7 1024;{DECLARE};"
        again = "launch 6 9 8;completion 7 9 8;launch 6 9 9;completion 7 9 9"
        # Launch 1 never completes, although no end is lost.
        script = start + "launch 6 1 1;thread 1;launch 6 1 2;noise 6 5000;completion 7 1 2;"
        self.assertEqual(self.counts(script + again), (2, 0, 1, 0))
        # Nor does launch 2, whose key has just been ended by another thread.
        script = start + "launch 6 1 1;noise 6 5000;sleep 200000;completion 7 1 1;thread 1;launch 6 1 2;"
        self.assertEqual(self.counts(script + again), (2, 0, 1, 0))
        # Here only the ends show that keys are reused.
        script = start + "launch 6 1 1;thread 1;launch 6 1 2;noise 6 5000;completion 7 1 2;"
        self.assertEqual(self.counts(script + "completion 7 9 8;completion 7 9 9"), (0, 0, 1, 2))

    def test_a_kept_begin_is_open_whatever_has_wrapped(self):
        script = START + "keep 0 1 1;keep 0 2 2;keep 0 3 3;completion 0 2 2;release 0 2;noise 0 5000;completion 0 3 3"
        self.assertEqual(self.counts(script), (1, 1, 0, 0))
        self.assertEqual([span["key"] for span in self.json("spans", "--open")], [1])

    def test_one_line_records(self):
        script = "object 0 64;declare request submit retire key;line_launch 0 1;line_launch 0 2;thread 1;line_completion 0 1"
        self.assertEqual(self.counts(script), (1, 1, 0, 0))
        self.assertEqual(self.counts(script + ";noise 0 5000;line_completion 0 3"), (0, 0, 2, 1))
        self.record("object 0 64;declare request submit retire key;line_launch 0 1", "dumps/.")
        self.assertEqual(counts(self.json("spans")[0]), (0, 1, 2, 1))
        self.assertEqual(self.rows(None, "dumps", "--sort", "struct", "--struct", "retire"), ["1 retire"])

    def test_processes_do_not_end_each_other_s_spans(self):
        self.assertEqual(self.counts(START + "launch 0 1 1;dump;fork;completion 0 1 1"), (0, 1, 0, 1))

    def test_a_schema_may_hold_spans_alone_and_names_the_nearest(self):
        self.record("object 0 64;launch 0 1 1;completion 0 1 1;launch 0 2 2")
        self.utrace("spans", "dumps", status=1, says="no spans are declared.*UtraceDeclareSpan")
        for span, complaint in {
            "begin: launch, end: completion, key: key, range: [key, serial]": None,
            "begin: lanch, end: completion, key: key": "s.yaml:2:3: span 'k': the trace has no struct 'lanch'; did you mean 'launch'",
            "begin: launch, end: completion, key: keys": "struct 'launch' has no field 'keys'; did you mean 'key'",
            "begin: launch, end: completion, key: serial": "struct 'completion' has no field 'serial'; there are: key, ended",
            "begin: launch, end: completion, key: key, range: [key, kernel]": "'kernel' of struct 'launch' is not an integer",
            "begin: launch, end: completion, key: key, range: key": "'range' is two fields",
            "begin: launch, end: launch, key: key": "cannot both begin and end",
            "start: launch, end: completion, key: key": "did you mean 'begin'",
            "begin: launch, key: key": "has no 'end'",
        }.items():
            Path("s.yaml").write_text(f"spans:\n  k: {{{span}}}\n")
            if complaint:
                self.utrace("spans", "--schema", "s.yaml", "dumps", status=1, says=re.escape(complaint))
            else:
                self.assertEqual(counts(self.json("spans", "--schema", "s.yaml")[0]), (1, 1, 0, 0))
        self.record("object 0 64;declare kernel launch completoin key")
        self.utrace("spans", "dumps", status=1, says="did you mean 'completion'")
        self.utrace("convert", "--to", "perfetto", "-o", "t", "dumps", says="span 'kernel' is left out")

    def simulate(self, seed):
        """A driver whose lanes wrap at different rates. Gives its script, and the launches that never complete."""
        choose = random.Random(seed)
        sides = choose.choice([([6], [7]), ([0], [0]), ([0, 1, 6], [1, 2, 7])])
        objects = sorted({*sides[0], *sides[1]})
        script = [DECLARE, *(f"object {number} {choose.choice([16, 64, 256, 1024])}" for number in objects)]
        key_count, noise, dumps = choose.choice([4, 50, 10**6]), choose.choice([0, 3, 40]), choose.choice([0, 0, 0.004])
        flying, lost = {}, set()
        for serial in range(1, 1500):
            if choose.random() < 0.1:
                script.append(f"thread {choose.choices(range(3), [8, 3, 1])[0]}")
            if noise and choose.random() < 0.2:
                script.append(f"noise {choose.choice(objects)} {choose.randrange(noise)}")
            if choose.random() < dumps:
                script.append("dump")
            key = choose.randrange(key_count)
            if key not in flying and len(flying) < 30 and choose.random() < 0.55:
                script.append(f"launch {choose.choice(sides[0])} {key} {serial}")
                if choose.random() < 0.02:
                    lost.add(serial)
                else:
                    flying[key] = serial
            elif flying:
                key = choose.choice(list(flying))
                script.append(f"completion {choose.choice(sides[1])} {key} {flying.pop(key)}")
        return script, lost | set(flying.values())

    def test_simulated_wraps_never_call_a_finished_span_open(self):
        seen = [0, 0, 0]
        for seed in range(int(os.environ.get("UTRACE_TEST_SEEDS", 25))):
            with self.subTest(seed=seed):
                script, unfinished = self.simulate(seed)
                self.record(script)
                rows = [row for row in self.json("spans", "--by", "serial,ended") if row["by"]["serial"]]
                records = self.json("decode", "--struct", "launch,completion")
                launches = [record["fields"]["serial"] for record in records if record["struct"] == "launch"]
                shows_reuse = len({(record["struct"], record["fields"]["key"]) for record in records}) < len(records)
                whole = {record["fields"]["serial"] for record in self.json("decode", "--since", "complete") if record.get("struct") == "launch"}
                self.assertEqual([row["by"]["serial"] for row in rows], sorted(launches))
                for row in rows:
                    serial = row["by"]["serial"]
                    # Where nothing shows that keys are reused, a begin and an end with one key are a pair.
                    if shows_reuse or not row["closed"] or serial in whole:
                        self.assertEqual(row["by"]["ended"], serial if row["closed"] else None)
                    self.assertTrue(not row["open"] or serial in unfinished, row)
                    if serial in whole and not (row["unknown"] and serial in may_be_overtaken(records, set(launches))):
                        self.assertEqual(counts(row), (0, 1, 0, 0) if serial in unfinished else (1, 0, 0, 0), row)
                    seen = [sum(pair) for pair in zip(seen, counts(row))]
        self.assertGreater(min(seen), 100)


class DeviceTime(Case):
    def setUp(self):
        super().setUp()
        Path("wide.yaml").write_text(CLOCKED % {"type": "uint64"})
        Path("narrow.yaml").write_text(CLOCKED % {"type": "uint32"})

    def begins(self, schema):
        """In nanoseconds of the boot clock, as ftrace text has them."""
        text = self.utrace("convert", "--schema", schema, "--struct", "launch", "-o", "-", "dumps")
        found = re.findall(r" (\d+)\.(\d+): launch: key=\d+ serial=(\d+)", text)
        times = [int(seconds + fraction) * 1000 for seconds, fraction, _ in found]
        self.assertEqual(times, sorted(times))
        return [time for _, time in sorted(zip((int(serial) for _, _, serial in found), times))]

    def assert_near(self, found, expected):
        self.assertEqual(len(found), len(expected))
        self.assertLess(max(abs(a - b) for a, b in zip(found, expected)), 50_000, (found, expected))

    def test_drift_resets_and_narrow_fields(self):
        # The clock runs 5% faster in the second stretch, where its low 32 bits wrap, and is reset for the third.
        stretch = "sync;sleep 20000;ran 0 {0} {0} 15000000 9000000;ran 0 {1} {1} 18000000 1000000;sync;"
        begins = self.record(START + f"clock 1000000000 {2**40 - 30_000_000};" + stretch.format(1, 2) + "clock 1050000000;" +
                             stretch.format(3, 4) + "clock 1000000000 5;" + stretch.format(5, 6) + "sleep 9000;ran 0 7 7 2000000 1000000")
        for schema in ("wide.yaml", "narrow.yaml"):
            self.assert_near(self.begins(schema), begins)
            rows = self.json("spans", "--schema", schema, "--by", "serial")
            self.assert_near([row["max_ns"] for row in rows], [9_000_000, 1_000_000] * 3 + [1_000_000])

    def test_pairs_take_bounded_room_and_outlast_wraps_and_forks(self):
        begins = self.record(START + "clock 19200000 1000000;sync;fork;sync;sleep 5000;ran 0 1 1 2000000 1000000;sync 300000;thread 1;noise 0 9999")
        self.assert_near(self.begins("wide.yaml"), begins)
        self.assertLess(sum(path.stat().st_size for path in Path("dumps").iterdir()), 40_000)

    def test_a_clock_that_was_not_synced_is_said_to_be(self):
        self.record(START + "clock 1000000000 1;sync;ran 0 1 1 900000000 800000000")
        (row,) = self.json("spans", "--schema", "wide.yaml", says="did not call UtraceClockSync twice for the clock 'gpu0'")
        self.assertLess(row["max_ns"], 700_000_000)

    def test_percentiles_the_report_and_perfetto(self):
        choose = random.Random(1)
        durations = [int(10 ** choose.uniform(2, 8)) for _ in range(900)]
        script = ["object 0 2048", "object 7 16", DECLARE, "clock 1000000000 1000000000000", "sync", "sleep 100000", "sync",
                  "launch 0 1000 1000", "noise 7 5000", "launch 0 1001 1001"]
        self.record(script + [f"ran 0 {n} {n} 100000000 {ns}" for n, ns in enumerate(durations)])
        (row,) = self.json("spans", "--schema", "wide.yaml")
        self.assertEqual(counts(row), (900, 1, 1, 0))
        for key, share in {"p50_ns": 0.5, "p90_ns": 0.9, "p99_ns": 0.99, "max_ns": 1}.items():
            self.assertAlmostEqual(row[key] / sorted(durations)[math.ceil(900 * share) - 1], 1, delta=0.005)

        for weight in ("duration", "kernel", "span:kernel"):
            rows = self.rows(None, "dumps", "--schema", "wide.yaml", "--weight", weight, "--sort", "slice,ended", "--where", "key == 5",
                             says="1 slices are left out, whose ends may have been overwritten")
            self.assertEqual(rows[0].split()[-2:], ["kernel", "5"])
            self.assertAlmostEqual(int(rows[0].split()[0]) / durations[5], 1, delta=0.005)

        self.utrace("convert", "--to", "perfetto", "--schema", "wide.yaml", "-o", "trace", "dumps")
        (rows,) = self.query("trace", """select dur, depth, extract_arg(s.arg_set_id, 'debug.utrace_end_lost') from slice s
            join process_track t on t.id = track_id where s.name = 'kernel' and t.name = 'kernel'
            order by extract_arg(s.arg_set_id, 'debug.serial')""")
        self.assertEqual(rows[900:], [["0", "0", "1"], ["-1", "0", "NULL"]])
        self.assertEqual({tuple(row[1:]) for row in rows[:900]}, {("0", "NULL")})
        self.assertLess(max(abs(int(row[0]) - ns) - ns / 200 for row, ns in zip(rows, durations)), 2)


if __name__ == "__main__":
    unittest.main(verbosity=2)
