#!/usr/bin/env python3
"""Prints the heaviest functions of a perf.data file or a dump, through libutrace-report.so.

usage: hottest.py INPUT [SYMBOL_DIR]
"""
import collections
import ctypes
import json
import os
import sys
import tempfile
from typing import Any, Optional

FAILED = -1  # UTRACE_REPORT_FAILED. The library has then said why, on stderr.


def load_library() -> ctypes.CDLL:
    library = ctypes.CDLL("libutrace-report.so.0")
    library.ReportUnwindJson.argtypes = [ctypes.c_char_p] * 3
    library.ReportUnwindJson.restype = ctypes.c_int
    return library


def read_report(library: ctypes.CDLL, path: str, symbol_dir: Optional[str]) -> Any:
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        folder = os.fsencode(symbol_dir) if symbol_dir else None
        if library.ReportUnwindJson(os.fsencode(path), os.fsencode(output.name), folder) == FAILED:
            sys.exit(1)
        sys.setrecursionlimit(10_000)  # Call trees nest as deep as the stacks.
        return json.load(output)


def print_event(report: Any, event: Any) -> None:
    weights: collections.Counter[str] = collections.Counter()
    for process in event["processes"]:
        for thread in process["threads"]:
            for module in thread["libs"]:
                for function in module["functions"]:
                    _samples, own_weight, _with_callees = function["counts"]
                    weights[report["SymbolMap"][str(function["symbol"])]["symbol"]] += own_weight
    print(printable(event["eventConfigName"]))
    for name, weight in (+weights).most_common(10):
        print(f"{100 * weight / event['eventCount']:6.2f}%  {printable(name)}")


def printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    report = read_report(load_library(), sys.argv[1], sys.argv[2] if len(sys.argv) == 3 else None)
    for event in report["recordSampleInfo"]:
        print_event(report, event)


if __name__ == "__main__":
    main()
