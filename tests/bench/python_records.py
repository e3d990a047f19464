"""Times a record from Python beside a logging call to a file."""

import logging
import timeit

import utrace

steps = utrace.Object("steps")
assert steps.enabled
log = logging.getLogger("steps")
log.addHandler(logging.FileHandler("steps.log"))
log.setLevel(logging.INFO)
statements = [
    'log.info("step number=%d loss=%f phase=%s", 7, 0.25, "train")',
    'steps.record("step", number=7, loss=0.25, phase="train")',
]
timers = [timeit.Timer(statement, globals=globals()) for statement in statements]
logged, recorded = map(min, zip(*([timer.timeit(2000) / 2000 for timer in timers] for _ in range(50))))
print(f"{recorded * 1e9:.0f} ns, {recorded / logged:.2f} of {logged * 1e9:.0f} ns")
