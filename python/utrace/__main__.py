"""`python -m utrace parquet`."""

from __future__ import annotations

import argparse
import sys
import warnings

from .reading import ReadError, ReadWarning, Trace, UsageError

_OPTIONS = {"--schema": "FILE", "--symbol-dir": "DIRS", "--threads": "N", "--object": "NAMES", "--struct": "NAMES",
            "--pid": "IDS", "--tid": "IDS", "--rank": "IDS", "--since": "WHEN", "--until": "WHEN", "--where": "TEST",
            "--last": "N"}
_SWITCHES = ("--utc", "--per-thread")


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m utrace parquet", allow_abbrev=False,
                                     description="Adds the records of dumps to a Parquet data set, DIR/STRUCT/*.parquet.")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a dump, a ring file, a core file or a folder")
    parser.add_argument("-i", "--input", action="append", default=[], metavar="PATH", help="the same as PATH alone")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the data set's folder")
    shared = parser.add_argument_group("as for `utrace decode`")
    for name, value in _OPTIONS.items():
        shared.add_argument(name, dest=name, action="append", default=[], metavar=value)
    for name in _SWITCHES:
        shared.add_argument(name, dest=name, action="append_const", const=None, default=[])
    if words[:1] not in (["parquet"], ["-h"], ["--help"]):
        parser.error("the only command is parquet")
    return parser.parse_intermixed_args(words[words[0] == "parquet":])


def main() -> int:
    """Returns the exit status, which is as the command's."""
    arguments = _parse(sys.argv[1:])
    warnings.simplefilter("always", ReadWarning)
    warnings.showwarning = lambda message, *_: print(f"utrace: warning: {message}", file=sys.stderr)
    try:
        from . import parquet

        trace = Trace(arguments.paths + arguments.input,
                      [(name, value) for name in (*_OPTIONS, *_SWITCHES) for value in getattr(arguments, name)])
        parquet.write(trace, arguments.output)
    except ImportError as error:
        print(f"utrace: writing Parquet needs pyarrow: {error}", file=sys.stderr)
        return 1
    except (ReadError, OSError) as error:
        print(f"utrace: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 3 if trace.damaged else 0


if __name__ == "__main__":
    sys.exit(main())
