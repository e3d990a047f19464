"""Runs the code of docs/recipes.md, and holds its answers against those worked out from JSON."""
import math
import os
import re
import struct
import subprocess
import sys
import unittest
from collections import defaultdict

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from tables_case import SOURCE, TablesCase, enter_package, needs_library  # noqa: E402

enter_package("UTRACE_TEST_PYTHON")

with open(SOURCE + "/docs/recipes.md", encoding="utf-8") as page:
    BLOCKS = defaultdict(list)
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read(), re.MULTILINE | re.DOTALL):
        BLOCKS[language].append(code)


def launches(kernels, corrected=0):
    """200 launches, which take turns among the kernels and reuse their fences."""
    script = ["object queue 32 1000"]
    for number in range(200):
        kernel = kernels[number % len(kernels)]
        script.append("submit 0 " + struct.pack("QQ16s", number % 8, 1024 * len(kernel), kernel.encode()).hex())
        script += ["sleep 1"] * (kernel == "gemm")
        script.append("submit 1 " + struct.pack("QQ", number % 8, 5 if number < corrected else 1 + number % 2 * 2).hex())
    return script


@needs_library
class Recipes(TablesCase):
    def setUp(self):
        super().setUp()
        with open("gpu.yaml", "w") as file:
            file.write(BLOCKS["yaml"][0])

    def answer(self, number):
        names = {}
        exec(BLOCKS["python"][number], names)
        return names["answer"]

    def test_every_recipe_is_tested(self):
        self.assertEqual([len(BLOCKS[language]) for language in ("python", "text", "sh")], [3, 3, 1])

    def test_p99(self):
        for host in "n1", "n2":
            self.record(launches(["gemm", "softmax"]), host, "good")
        begins, durations = {}, defaultdict(list)
        for record in self.decode("--schema", "gpu.yaml", "good"):
            if record["struct"] == "launch":
                begins[record["host"]] = record
            else:
                begin = begins.pop(record["host"])
                durations[begin["fields"]["kernel"]].append(record["time_ns"] - begin["time_ns"])
        self.assertEqual(self.answer(0).fetchall(), [(kernel, 200, sorted(times)[math.ceil(0.99 * 200) - 1] // 1000)
                                                     for kernel, times in sorted(durations.items())])

    def test_good_and_bad(self):
        self.record(launches(["gemm", "softmax"]), folder="good")
        self.record(launches(["gemm", "softmax", "gemm_fallback", "softmax"]), folder="bad")
        self.assertEqual(self.answer(1).rows(), [("gemm", 0.5, 4096, 0.25, 4096), ("gemm_fallback", None, None, 0.25, 13312)])

    def test_fleet(self):
        for host, corrected in ("n1", 0), ("n2", 3), ("n3", 0), ("n4", 41):
            self.record(launches(["softmax"], corrected), host, host)
            command = BLOCKS["sh"][0].replace("python", sys.executable, 1)
            subprocess.run(command, shell=True, env={**os.environ, "DUMPS": host}, check=True)
        self.assertEqual(self.answer(2).fetchall(), [("n4", 41, 200), ("n2", 3, 200)])


unittest.main(verbosity=2)
