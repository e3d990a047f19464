"""Records from Python. Without libutrace, all of this does nothing."""

from __future__ import annotations

import ctypes
import logging
import os
from sys import _getframe
from types import CodeType, FrameType

from ._native import load
from ._runtime import Site, create_object, encode, last_error, library
from ._writers import Writer, plain, writer_for

# The writer that each call site used last. Hashing a code object is slow, so the key has its id, and the value
# keeps it alive.
_last_writers: dict[tuple[int, int], tuple[Writer, CodeType]] = {}
_SITES_MAX = 65536
_PATH_MAX = 4096


def site_of(frame: FrameType) -> Site:
    return Site(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name)


class Object:
    """A named set of rings, in which each thread keeps its last `records` records of up to `record_size` bytes.

    It lasts until `close` or the end of the process, and serves forked children too.
    """

    __slots__ = ("_handle",)

    def __init__(self, name: str, records: int = 1024, record_size: int = 112) -> None:
        utrace = library()
        self._handle = create_object(utrace, name, records, record_size) if utrace else None

    def record(self, name: str, /, **values: object) -> None:
        """Records a struct of that name, with a field for each value that is not None."""
        if self._handle is None:
            return
        frame = _getframe(1)
        known = _last_writers.get((id(frame.f_code), frame.f_lasti))
        if known is None or not known[0](self._handle, name, values):
            writer = self._record_at(site_of(frame), name, values)
            if writer and len(_last_writers) < _SITES_MAX:
                _last_writers[id(frame.f_code), frame.f_lasti] = writer, frame.f_code

    def _record_at(self, site: Site, name: str, values: dict[str, object]) -> Writer | None:
        utrace = library()
        if utrace is None or self._handle is None:
            return None
        values = {key: plain(value) for key, value in values.items()}
        writer = writer_for(utrace, name, values, site)
        if writer:
            writer(self._handle, name, values)
        return writer

    @property
    def enabled(self) -> bool:
        """Whether it records. `utrace enable` and `utrace disable` switch it from outside."""
        utrace = library()
        return bool(utrace and utrace.UtraceIsEnabled(self._handle))

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        if utrace := library():
            utrace.UtraceSetEnabled(self._handle, enabled)

    def close(self) -> None:
        """Ends its recording. Its records stay in the ring file until their memory is needed."""
        handle, self._handle = self._handle, None
        if handle and (utrace := library()):
            utrace.UtraceDestroy(handle)


class Handler(logging.Handler):
    """Records each message as a struct `log` with `level`, `logger` and `text`, at the line that logged it."""

    def __init__(self, level: int | str = logging.NOTSET, *, records: int = 1024, record_size: int = 496) -> None:
        super().__init__(level)
        self._object = Object("logging", records, record_size)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._object.enabled:
                values: dict[str, object] = {
                    "level": record.levelname,
                    "logger": record.name,
                    "text": self.format(record),
                }
                self._object._record_at(Site(record.pathname, record.lineno, record.funcName or ""), "log", values)
        except Exception:
            self.handleError(record)


def report(name: str = "report") -> str | None:
    """Writes a dump of all the process's objects, named after `name`, and returns its path.

    It is None without the library, and raises OSError if the dump cannot be written.
    """
    utrace = library()
    if utrace is None:
        return None
    before, after = ctypes.create_string_buffer(_PATH_MAX), ctypes.create_string_buffer(_PATH_MAX)
    utrace.UtraceLastDumpPath(before, _PATH_MAX)
    load("libutrace-perfetto.so.0").PerfettoProducerActivateTriggers((ctypes.c_char_p * 2)(encode(name)), 0)
    error = last_error(utrace)
    if utrace.UtraceLastDumpPath(after, _PATH_MAX) != 0 or after.value == before.value:
        raise OSError(error)
    return os.fsdecode(after.value)
