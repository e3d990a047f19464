"""usage: formats_compare.py FILE...   Checks that the second reader and `utrace decode` agree on these files."""
import json
import subprocess
import sys
from pathlib import Path

import stranger

TRACK_EVENT_KEYS = {"time_ns", "host", "rank", "pid", "tid", "object", "lane", "seq", "raw"}


def comparable(record):
    if "event" in record:
        return {key: value for key, value in record.items() if key in TRACK_EVENT_KEYS}
    record.get("fields", {}).pop("callback", None)  # The second reader does not name functions.
    return {key: value for key, value in record.items() if key not in ("text", "binary", "thread")}


def in_order(records):
    return sorted(records, key=lambda record: (record["pid"], record["lane"], record["seq"]))


paths = sys.argv[1:]
lines = subprocess.run(["utrace", "decode", "--format", "json", "--raw", *paths], stdout=subprocess.PIPE, check=True).stdout
decoded = [comparable(json.loads(line)) for line in lines.splitlines()]
expected = stranger.read(*(Path(path).read_bytes() for path in paths))
assert decoded and len(decoded) == len(expected), f"{len(decoded)} records, not {len(expected)}"
for ours, theirs in zip(in_order(decoded), in_order(expected)):
    assert ours == comparable(theirs), f"\n{ours}\n{theirs}"
