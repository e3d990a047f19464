"""Reads dumps as typed tables, through libutrace-reader."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any, Union

from . import _arrow, _native

# Programs that only record import this module too, so what is slow to import waits until it is needed.
if TYPE_CHECKING:
    import datetime

Path = Union[str, bytes, "os.PathLike[str]"]
Names = Union[str, Iterable[str], None]
Ids = Union[int, str, Iterable[Union[int, str]], None]
When = Union[str, int, "datetime.datetime", "datetime.timedelta", None]

_FAILED, _MISUSED = 1, 2
_DAMAGE, _ERROR = 1, 2
_TEXT_TABLE, _FIRST_DESCRIBING_TABLE = 1, 4


class ReadError(Exception):
    """The input cannot be read."""


class UsageError(ReadError, ValueError):
    """A filter is malformed, or names a field that no struct has."""


class ReadWarning(UserWarning):
    """Nothing was lost, but the answer may not be what it seems."""


class DamageWarning(ReadWarning):
    """Some of the input is lost, and the rest is read."""


class _Option(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("value", c_char_p)]


_Listener = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_char_p)


class _Listening(threading.local):
    held: list[tuple[int, str]] | None = None
    """The messages so far, during a call of ours. A stream's other messages come while some package reads it."""
    raised: BaseException | None = None


_listening = _Listening()


def _warn(kind: int, message: str) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "functools"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DamageWarning if kind == _DAMAGE else ReadWarning, stacklevel=level)


def _listen(context: int | None, kind: int, message: bytes) -> int:
    try:
        if _listening.held is not None:
            _listening.held.append((kind, message.decode()))
        elif kind != _ERROR:
            _warn(kind, message.decode())
    except BaseException as error:
        # It cannot pass through C, so it waits here, and the stream fails.
        _listening.raised = error
        return 1
    return 0


_listener = _Listener(_listen)


def _take_failure(message: str) -> BaseException:
    error, _listening.raised = _listening.raised, None
    return error if error and str(error) in ("", message) else ReadError(message)


def _call(function: Any, *arguments: object) -> list[tuple[int, str]]:
    """Returns the warnings. After a failure, the damage that led to it is part of the exception."""
    held: list[tuple[int, str]] = []
    _listening.held = held
    try:
        status = function(*arguments)
    finally:
        _listening.held = None
    if status == _MISUSED:
        raise UsageError("; ".join(message for kind, message in held if kind == _ERROR))
    if status == _FAILED:
        raise ReadError("; ".join(message for kind, message in held[-4:] if kind >= _DAMAGE) or "out of memory")
    return held


@functools.cache
def _library() -> ctypes.CDLL:
    library = _native.load("libutrace-reader.so.0")
    for name, result, arguments in (
        ("Open", c_int, [c_void_p, c_size_t, c_void_p, c_size_t, _Listener, c_void_p, c_void_p]),
        ("Close", None, [c_void_p]),
        ("Status", c_int, [c_void_p]),
        ("TableCount", c_size_t, [c_void_p]),
        ("TableName", c_char_p, [c_void_p, c_size_t]),
        ("TableFamily", c_char_p, [c_void_p, c_size_t]),
        ("TableKind", c_int, [c_void_p, c_size_t]),
        ("Stream", c_int, [c_void_p, c_char_p, c_char_p, c_void_p]),
        ("StreamJson", c_int, [c_void_p, c_char_p, c_void_p]),
    ):
        function = getattr(library, "UtraceReader" + name)
        function.restype, function.argtypes = result, arguments
    return library


def _encode(text: Path) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a NUL")
    return encoded


class _Reader:
    """Closes the library's reader once no trace or table refers to it, and no call is using it."""

    def __init__(self, paths: Iterable[Path], options: Iterable[tuple[str, Path | None]]) -> None:
        names = [_encode(path) for path in paths]
        pairs = [_Option(_encode(name), None if value is None else _encode(value)) for name, value in options]
        self.handle = c_void_p()
        messages = _call(_library().UtraceReaderOpen, (c_char_p * len(names))(*names), len(names),
                         (_Option * len(pairs))(*pairs), len(pairs), _listener, None, byref(self.handle))
        # At exit another thread may still be reading.
        weakref.finalize(self, _library().UtraceReaderClose, self.handle).atexit = False  # type: ignore[misc]
        for message in messages:
            _warn(*message)

    def stream(self, table: str | None, where: str | None = None) -> _arrow.Stream:
        stream, condition = _arrow.Stream(), None if where is None else _encode(where)
        if table is None:
            messages = _call(_library().UtraceReaderStreamJson, self.handle, condition, byref(stream))
        else:
            messages = _call(_library().UtraceReaderStream, self.handle, table.encode(), condition, byref(stream))
        try:
            for message in messages:
                _warn(*message)
        except BaseException:
            _arrow.release(stream)
            raise
        return stream


class Table:
    """Rows with typed columns. It is read anew, in batches, each time that it is used."""

    def __init__(self, reader: _Reader, name: str, family: str, condition: str | None = None) -> None:
        self._reader, self._condition = reader, condition
        self.name = name
        self.family = family
        """The name that it shares with other tables, if structs of one name clash in their types."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _arrow.lend(self._stream())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict, with times as Unix nanoseconds."""
        return _arrow.rows(self._stream, _take_failure)

    def __repr__(self) -> str:
        return f"<utrace.Table {self.name!r}>"

    @property
    def columns(self) -> list[str]:
        with self._schema() as schema:
            return _arrow.column_names(schema)

    def where(self, condition: str) -> Table:
        """The rows that also meet a condition, written as for `utrace decode --where`."""
        whole = condition if self._condition is None else f"({self._condition}) and ({condition})"
        table = Table(self._reader, self.name, self.family, whole)
        _arrow.release(table._stream())
        return table

    def to_pandas(self) -> Any:
        """A DataFrame, through pyarrow. Integers stay exact even in a column with nulls."""
        import pandas
        import pyarrow

        exact = {pyarrow.type_for_alias(f"{kind}{bits}".lower()): pandas.api.types.pandas_dtype(f"{kind}{bits}")
                 for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)}
        return pyarrow.table(self).to_pandas(types_mapper=exact.get, integer_object_nulls=True)

    def _stream(self) -> _arrow.Stream:
        return self._reader.stream(self.name, self._condition)

    @contextmanager
    def _schema(self) -> Iterator[_arrow.Schema]:
        stream = self._stream()
        try:
            schema = _arrow.schema_of(stream)
        finally:
            _arrow.release(stream)
        try:
            yield schema
        finally:
            _arrow.release(schema)


class Trace:
    """What `read` returns. `trace[name]` is a table, and iterating gives all records, merged by time."""

    def __init__(self, paths: Iterable[Path], options: Iterable[tuple[str, Path | None]] = ()) -> None:
        """`options` are those of `utrace decode`, such as ("--where", "id > 7"). A switch has the value None."""
        self._reader = reader = _Reader(paths, options)
        library = _library()
        self._tables: dict[str, Table] = {}
        self._kinds: dict[str, int] = {}
        for index in range(library.UtraceReaderTableCount(reader.handle)):
            name = library.UtraceReaderTableName(reader.handle, index).decode()
            self._tables[name] = Table(reader, name, library.UtraceReaderTableFamily(reader.handle, index).decode())
            self._kinds[name] = library.UtraceReaderTableKind(reader.handle, index)

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            raise KeyError(f"there is no table {name!r}; there are {', '.join(self._tables)}")
        return self._tables[name]

    def __contains__(self, name: object) -> bool:
        kind = self._kinds.get(name, _FIRST_DESCRIBING_TABLE) if isinstance(name, str) else _FIRST_DESCRIBING_TABLE
        return self._has_text if kind == _TEXT_TABLE else kind < _FIRST_DESCRIBING_TABLE

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each record as `utrace decode --format json` has it."""
        import json

        return (json.loads(row["json"]) for row in _arrow.rows(lambda: self._reader.stream(None), _take_failure))

    def __repr__(self) -> str:
        return f"<utrace.Trace with the tables {', '.join(self._tables)}>"

    def keys(self) -> list[str]:
        """The structs, and `text`, `track_events` and `spans` where there are any."""
        return [name for name in self._tables if name in self]

    def items(self) -> list[tuple[str, Table]]:
        return [(name, self[name]) for name in self.keys()]

    def tables(self) -> list[Table]:
        """All of them: also `processes`, `lanes`, `dumps`, and `text` even if it is empty."""
        return list(self._tables.values())

    @property
    def damaged(self) -> bool:
        """Whether what has been read so far was damaged."""
        return bool(_library().UtraceReaderStatus(self._reader.handle))

    @functools.cached_property
    def _has_text(self) -> bool:
        return bool(list(itertools.islice(self["text"], 1)))


def _each(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, (str, bytes, os.PathLike)) or not isinstance(value, Iterable) else list(value)


def _listed(value: Names | Ids) -> str:
    """A string is as on the command line, and each item of a list is one name, glob or id."""
    if isinstance(value, range) and value.step == 1 and value:
        return f"{value[0]}-{value[-1]}"
    return value if isinstance(value, str) else ",".join(str(item).replace(",", "\\,") for item in _each(value))


def _when(value: When) -> str:
    import datetime

    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    return value.isoformat() if isinstance(value, datetime.datetime) else str(value)


def read(*paths: Path | Iterable[Path], where: Names = None, object: Names = None, struct: Names = None,
         pid: Ids = None, tid: Ids = None, rank: Ids = None, since: When = None, until: When = None,
         utc: bool = False, last: int | None = None, per_thread: bool = False,
         schema: Path | Iterable[Path] | None = None, symbol_dir: Path | Iterable[Path] | None = None,
         call_site: bool = False, threads: int | None = None) -> Trace:
    """Opens dumps, ring files, core files and folders of them. Each keyword is an option of `utrace decode`.

    Damage is a DamageWarning, and failure a ReadError.
    """
    lists = {"--object": object, "--struct": struct, "--pid": pid, "--tid": tid, "--rank": rank}
    repeated = {"--where": where, "--schema": schema, "--symbol-dir": symbol_dir}
    singles = {"--since": since, "--until": until, "--last": last, "--threads": threads}
    switches = {"--utc": utc, "--per-thread": per_thread, "--call-site": call_site}
    return Trace([path for some in paths for path in _each(some)], [
        *((name, _listed(value)) for name, value in lists.items() if value is not None),
        *((name, value) for name, values in repeated.items() for value in _each(values)),
        *((name, _when(value)) for name, value in singles.items() if value is not None),
        *((name, None) for name, is_on in switches.items() if is_on),
    ])
