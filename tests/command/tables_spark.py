"""The Spark data source, in local mode with two workers. `make check-spark` runs it."""
import glob
import os
import shutil
import struct
import sys
import unittest

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from tables_case import TablesCase, as_in_arrow, enter_package  # noqa: E402

enter_package("UTRACE_TEST_SPARK_PYTHON")
import utrace.spark  # noqa: E402
from pyspark.sql import SparkSession  # noqa: E402

RANKS = 1000


class Spark(TablesCase):
    @classmethod
    def setUpClass(cls):
        os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
        os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
        cls.spark = (SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
                     .config("spark.sql.shuffle.partitions", "2").getOrCreate())
        cls.addClassCleanup(cls.spark.stop)
        cls.spark.dataSource.register(utrace.spark.UtraceDataSource)

    def load(self, name, **options):
        return self.spark.read.format("utrace").options(struct=name, **options).load(os.path.abspath("dumps"))

    def test_a_thousand_ranks_count_once(self):
        for rank in range(RANKS):
            submits = ["submit 0 " + struct.pack("Q", (1 << 64) - 1 - n).hex() for n in range(10 + rank % 7)]
            # The second dump repeats the records of the first.
            self.record(["struct launch", "field id 8 0 8", "object queue 0 32", *submits[:6], "save", *submits[6:]],
                        host=f"n{rank // 8}", folder=f"dumps/{rank}", rank=rank)
        for rank in range(0, RANKS, 3):
            shutil.copy(glob.glob(f"dumps/{rank}/*")[0], f"dumps/copy-of-{rank}.utrace")
        self.utrace("pack", "-o", "dumps/pack.utrace", "dumps/1", "dumps/2", "dumps/500")
        frame = self.load("launch", partitions=8)
        self.assertEqual(frame.rdd.getNumPartitions(), 8)
        self.assertEqual(dict(frame.groupBy("rank").count().collect()), {rank: 10 + rank % 7 for rank in range(RANKS)})
        self.assertEqual(self.load("launch", partitions=2, rank="0-9", where="id == 0xffffffffffffffff").selectExpr("count(*)", "max(id)").first(),
                         (10, (1 << 64) - 1))

    def test_values_are_those_of_json(self):
        structs, records = self.record_random_structs(30)
        for name in list(records)[:4]:
            rows = [row.asDict(recursive=True) for row in self.load(name, schema=os.path.abspath("schema.yaml")).drop("time").collect()]
            self.assert_rows_are_records(rows, records[name], structs, as_in_arrow(structs))

    def test_layouts_that_differ_between_tasks(self):
        self.record(["struct s", "field id 2 0 1", "field old 2 0 1", "object o", "submit 0 0102"], host="a")
        self.record(["struct s", "field id 4 0 2", "object o", "submit 0 0001"], host="b")
        self.record(["struct s", "field id 100 3 2", "object o", "submit 0 6869"], host="c")
        self.assertEqual(self.load("s").select("id", "old").sort("id").collect(), [(1, 2), (256, None)])
        self.assertEqual(self.load("s#2").select("id").collect(), [("hi",)])


unittest.main(verbosity=2)
