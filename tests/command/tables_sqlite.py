"""`utrace convert --to sqlite`, read back with Python's sqlite3."""
import glob
import json
import math
import os
import sqlite3
import struct
import subprocess
import sys
import unittest

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from tables_case import BUILD, TablesCase, damage_records, word  # noqa: E402


def as_in_sqlite(field, value):
    if isinstance(value, list):
        return value
    if "float" in field["type"]:
        return None if math.isnan(float(value)) else float(value)
    if "enum" in field or "flags" in field:
        return str(value)
    return value - (1 << 64) if isinstance(value, int) and value >> 63 > 0 else value


class Sqlite(TablesCase):
    def convert(self, *options, status=0):
        self.warnings = self.utrace("convert", "--to", "sqlite", "-o", "job.db", *options, "dumps", status=status).stderr
        self.database = sqlite3.connect("job.db")
        self.addCleanup(self.database.close)
        self.assertEqual(self.query("pragma integrity_check"), [("ok",)])

    def query(self, text):
        return self.database.execute(text).fetchall()

    def test_random_layouts_give_the_values_of_json(self):
        for seed in range(3):
            self.setUp()
            structs, records = self.record_random_structs(seed)
            self.convert("--schema", "schema.yaml")
            for name in records:
                cursor = self.database.execute(f"select * from {name}")
                rows = [dict(zip((column[0] for column in cursor.description), row)) for row in cursor]
                for row in rows:
                    row.update({key: json.loads(cell) for key, cell in row.items() if is_json_array(cell)})
                self.assert_rows_are_records(rows, records[name], structs, as_in_sqlite)

    def test_numbers_are_numbers(self):
        self.record(["struct launch", "field id 6 0 4", "field share 32 0 4", "field address 8 2 8", "object queue 0 2000",
                     *("submit 0 " + struct.pack("IfQ", n, n / 10, 0xFFFF800000000000 + n).hex() for n in range(1000))])
        self.convert("--where", "id != 950")
        self.assertEqual(self.query("select count(*) from launch where id > 900"), [(98,)])
        self.assertEqual(self.query("select id, printf('%x', address) from launch where share = 0.1"), [(1, "ffff800000000001")])
        self.assertEqual(self.query("select id from launch where address = 0xffff800000000007"), [(7,)])
        self.assertEqual(self.query("select name, object, kept from processes join lanes using (process_id) where kept"),
                         [("record_script", "queue", 1000)])
        self.assertEqual(sorted(os.listdir()), ["dumps", "job.db", "rings"])
        piped = subprocess.run([BUILD + "/utrace", "convert", "--to", "sqlite", "-o", "-", "--where", "id != 950", "dumps"],
                               capture_output=True, check=True)
        with open("job.db", "rb") as file:
            self.assertEqual(piped.stdout, file.read())

    def test_names_stay_data(self):
        names = ['a"; drop table lanes; --', "lanes", "sqlite_master", "Twin", "twin", b"\xff\n"]
        for host, name in enumerate(names):
            self.record([f"struct {word(name)}", f"field {word(name)} 2 0 1", "field PID 2 0 1", "object o", "submit 0 0102"], str(host))
        self.convert()
        tables = [name for name, in self.query("select name from sqlite_master")]
        self.assertEqual(tables, [names[0], "struct_lanes", "struct_sqlite_master", "Twin", "twin#2", "\\xff\\n",
                                  "processes", "lanes", "dumps"])
        for table in tables[:6]:
            quoted = table.replace('"', '""')
            self.assertEqual(self.query(f'select * from "{quoted}"')[0][-2:], (1, 2))
        self.assertEqual(self.query("select field_PID from Twin"), [(2,)])

    def test_layouts_of_one_name_share_a_table_unless_they_clash(self):
        self.record(["struct s", "field id 2 0 1", "field old 2 0 1", "object o", "submit 0 0102"])
        self.record(["struct s", "field new 2 0 1", "field id 4 0 2", "object o", "submit 0 030001"], "n2")
        self.convert()
        self.assertEqual((self.query("select id, old, new from s"), self.warnings), ([(1, 2, None), (256, None, 3)], ""))
        self.record(["struct s", "field id 100 3 2", "object o", "submit 0 6869"], "n3")
        self.convert()
        self.assertRegex(self.warnings, "^utrace: warning: structs named 's' give 'id' different types.*'s#2'\n$")
        self.assertEqual((self.query("select id from s"), self.query('select id from "s#2"')), ([(1,), (256,)], [("hi",)]))

    def test_track_events_and_text(self):
        self.record([], program="decode_events")
        self.convert()
        self.assertEqual(self.query('select event, name, id, "id#2", "id#2#2", addr, flows, value from track_events'), [
            ("begin", "launch", 7, None, None, 0x7F00, "[9]", None), ("end", *[None] * 7),
            ("instant", "=done", None, -1, 1, None, None, None), ("counter", *[None] * 6, 0.25),
            ("instant", "long", *[None] * 6)])
        self.assertEqual(self.query("select object, text, binary from text"), [("log", "between", 0)])

    def test_damage_is_salvaged_and_failure_leaves_the_old_file(self):
        self.record(["object a", "text one", "object b", "text " + "two" * 20])
        damage_records(glob.glob("dumps/*")[0])
        self.convert(status=3)
        self.assertEqual(self.query("select text from text"), [("one",)])
        self.convert("--where", "nothing == 1", status=2)
        self.assertEqual(self.query("select text from text"), [("one",)])


def is_json_array(cell):
    try:
        return isinstance(json.loads(cell), list)
    except (TypeError, ValueError):
        return False


unittest.main(verbosity=2)
