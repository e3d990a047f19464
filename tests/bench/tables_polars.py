"""usage: tables_polars.py DUMPS. Prints the seconds into polars by each way, and the MiB that streaming takes."""
import resource
import subprocess
import sys
import time

import polars
import pyarrow
import utrace

dumps = sys.argv[1]


def through_tables():
    return polars.DataFrame(utrace.read(dumps)["task"])


def through_json():
    with open("records.jsonl", "wb") as file:
        subprocess.run(["utrace", "decode", "--format", "json", dumps], stdout=file, check=True)
    return polars.read_ndjson("records.jsonl").unnest("fields")


def best_seconds(read):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        rows = len(read())
        times.append(time.perf_counter() - start)
        assert rows == 1_000_000
    return min(times)


def streaming_mib():
    """For a consumer that keeps nothing."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert sum(map(len, pyarrow.RecordBatchReader.from_stream(utrace.read(dumps)["task"]))) == 1_000_000
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


mib = streaming_mib()
print(best_seconds(through_tables), best_seconds(through_json), f"{mib:.1f}")
