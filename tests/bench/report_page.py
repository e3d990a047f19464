"""For report_page.sh. Prints "label|figure|target" for each browser."""
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from browser import Chromium, Firefox
from perf_data import hiperf, stack

FRAMES, FUNCTIONS = 100_000, 4000
QUERIES = ["q", "queue", "queue::stage_12", "/stage_1.*7/", "func=driver::queue::stage_7(int)", "/app", "absent", ""]
SEARCH = """new Promise(done => {
    const box = document.getElementById("search"), start = performance.now();
    box.value = %s;
    box.dispatchEvent(new Event("input"));
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
})"""


def write_page():
    """Each stack branches off an earlier one, so that the graph is deep as well as wide."""
    chance = random.Random(1)
    made = hiperf(names=[f"driver::queue::stage_{number}(int)" for number in range(FUNCTIONS)])
    stacks, frames = [[0]], 0
    while frames < FRAMES:
        trunk = chance.choice(stacks)
        branch = [chance.randrange(FUNCTIONS) for _ in range(chance.randrange(1, 10))]
        stacks.append(trunk[:chance.randrange(len(trunk) * 3 // 4, len(trunk)) + 1] + branch)
        frames += len(branch)
        made.sample(0, chance.randrange(1, 1000), chain=stack(*stacks[-1]))
    Path("perf.data").write_bytes(made.file())
    subprocess.run(["utrace", "report", "--html"], check=True)
    return Path("perf.html").resolve().as_uri()


address = write_page()
for program, kind in ("chromium", Chromium), ("firefox-esr", Firefox):
    if not shutil.which(program):
        print(f"skipped: {program} is not installed")
        continue
    browser = kind()
    try:
        browser.open(address)
        rounds = [[browser.evaluate(SEARCH % json.dumps(query)) / 1000 for query in QUERIES] for _ in range(5)]
        print(f"{program}, the slowest of {len(QUERIES)} searches|{max(map(statistics.median, zip(*rounds))):.3f} s|0.1 s")
    finally:
        browser.close()
