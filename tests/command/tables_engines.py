"""utrace.read in pyarrow, polars, DuckDB and pandas, and `python -m utrace parquet`."""
import glob
import os
import struct
import subprocess
import sys
import unittest

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from tables_case import TablesCase, as_in_arrow, damage_records, enter_package, needs_library, word  # noqa: E402

enter_package("UTRACE_TEST_PYTHON")
import duckdb  # noqa: E402
import polars  # noqa: E402
import pyarrow  # noqa: E402
import pyarrow.parquet  # noqa: E402
import utrace  # noqa: E402
import utrace.parquet  # noqa: E402

SCHEMA = """version: 1
structs:
  task:
    fields:
      - {name: op, type: uint8, enum: [nop, launch]}
      - {name: status, type: uint8, flags: {done: 1, fault: 2}}
      - {name: dims, type: int16, count: 3}
      - {name: address, type: uint64, show: hex}
objects: {queue: task}
"""


def from_pyarrow(table):
    table = pyarrow.table(table)
    table.validate(full=True)
    return table.set_column(0, "time", table["time"].cast("int64")).to_pylist()


def from_polars(table):
    return polars.DataFrame(table).with_columns(polars.col("time").cast(polars.Int64)).to_dicts()


def from_duckdb(table):
    result = duckdb.sql("select * replace (epoch_ns(time) as time) from query_table('table')")
    return [dict(zip(result.columns, row)) for row in result.fetchall()]


@needs_library
class Engines(TablesCase):
    def parquet(self, *words, status=0):
        result = subprocess.run([sys.executable, "-m", "utrace", "parquet", *words], capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr

    def test_random_layouts_give_the_values_of_json(self):
        for seed in 20, 21:
            self.setUp()
            structs, records = self.record_random_structs(seed)
            trace = utrace.read("dumps", schema="schema.yaml")
            utrace.parquet.write(trace, "set")
            for name, table in trace.items():
                stored = pyarrow.parquet.read_table("set/" + name)
                for rows in from_pyarrow(table), from_polars(table), from_duckdb(table), from_pyarrow(stored):
                    self.assert_rows_are_records(rows, records[name], structs, as_in_arrow(structs))

    def test_types_across_batches(self):
        count, top = 70000, (1 << 64) - 1
        with open("schema.yaml", "w") as file:
            file.write(SCHEMA)
        submits = ["submit 0 " + struct.pack("BB3hQ", n % 251, n % 4, 1, 2, 3, top - n).hex() for n in range(count)]
        self.record(["object queue 16 40000", *submits[:35000], "save", *submits[35000:], "submit 0 01"])
        task = utrace.read("dumps", schema="schema.yaml")["task"]
        batches = list(pyarrow.RecordBatchReader.from_stream(task))
        self.assertGreater(len(batches), 2)
        names = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
        self.assertEqual([batches[0].schema.field(name).type for name in ("time", "op", "status", "status_bits", "dims", "address")],
                         [pyarrow.timestamp("ns"), names, names, pyarrow.uint8(), pyarrow.list_(pyarrow.int16()), pyarrow.uint64()])
        frame = polars.DataFrame(task)
        self.assertEqual(frame["op"].to_list(), [["nop", "launch", *map(str, range(2, 251))][n % 251] for n in range(count)] + ["launch"])
        self.assertEqual(duckdb.sql("select count(*), max(address) from task where status_bits & 2 != 0").fetchall(),
                         [(count // 2, top - 2)])
        addresses = task.to_pandas()["address"]
        self.assertEqual((addresses.iloc[1], addresses.isna().sum()), (top - 1, 1))

    def test_damage_warns_through_every_engine(self):
        self.record(["object a", "text one", "object b", "text " + "two" * 20])
        damage_records(glob.glob("dumps/*")[0])
        for engine in from_pyarrow, from_polars, from_duckdb:
            with self.assertWarns(utrace.DamageWarning):
                self.assertEqual([row["text"] for row in engine(utrace.read("dumps")["text"])], ["one"])
        self.assertRegex(self.parquet("dumps", "-o", "set", status=3), "^utrace: warning: .* is lost: ")

    def test_nodes_share_a_parquet_data_set(self):
        names = ["../up", "/abs", "_hidden", "a=b*", "日本"]
        for host in "n1", "n2":
            for name in names:
                self.record([f"struct {word(name)}", "field id 2 0 1", "object o", "submit 0 01", "submit 0 02"], host, host)
            self.assertEqual(self.parquet(host, "--where", "id == 2", "-o", "deep/set"), "")
        folders = sorted(os.listdir("deep/set"))
        self.assertEqual((os.listdir("deep"), folders[:4], len(folders)), (["set"], ["%2E.%2Fup", "%2Fabs", "%5Fhidden", "a%3Db%2A"], 8))
        self.assertEqual({len(utrace.parquet.folder_name("long" * 70 + end)) for end in "ab"}, {74})
        for name in names:
            folder = "deep/set/" + utrace.parquet.folder_name(name)
            self.assertEqual(len(os.listdir(folder)), 2)
            self.assertEqual(duckdb.execute("select host, id from read_parquet(?) order by host", [folder + "/*.parquet"]).fetchall(),
                             [("n1", 2), ("n2", 2)])
        self.assertIn("no struct has a field", self.parquet("n1", "--where", "x", "-o", "other", status=2))
        self.assertIn("No such file", self.parquet("absent", "-o", "other", status=1))
        self.assertFalse(os.path.exists("other"))


unittest.main(verbosity=2)
