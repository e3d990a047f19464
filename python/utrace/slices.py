"""Slices of a timeline, as `with` blocks. Without libutrace-perfetto they do nothing."""

from __future__ import annotations

import ctypes
from ctypes import c_bool, c_char_p, c_double, c_int64, c_uint32, c_uint64, c_void_p
from functools import cache, lru_cache
from sys import _getframe

from ._native import LibraryNotFoundError, load
from ._runtime import Site, describe, encode, library
from ._writers import plain
from .recording import site_of

# The values of include/utrace_perfetto.h.
_BEGIN, _END = 1, 2


class _Value(ctypes.Union):
    _fields_ = [("bool", c_bool), ("uint", c_uint64), ("int", c_int64), ("float", c_double), ("str", c_char_p)]


class _Argument(ctypes.Structure):
    _fields_ = [("type", c_uint32), ("name", c_char_p), ("value", _Value)]


_ARGUMENT_TYPES = {"bool": 7, "uint": 8, "int": 9, "float": 10, "str": 11}


@cache
def _timelines() -> ctypes.CDLL | None:
    try:
        perfetto = load("libutrace-perfetto.so.0", ctypes.PyDLL) if library() else None
    except LibraryNotFoundError:
        return None
    if perfetto:
        perfetto.PerfettoTeCategoryImplCreate.restype = c_void_p
        perfetto.PerfettoTeCategoryImplGetEnabled.restype = ctypes.POINTER(c_bool)
    return perfetto


@cache
def _category(perfetto: ctypes.CDLL, name: str) -> tuple[c_void_p, c_bool, object]:
    """The category, its flag, and the descriptor that it goes on using."""
    descriptor = (c_char_p * 4)(encode(name))
    category = c_void_p(perfetto.PerfettoTeCategoryImplCreate(descriptor))
    return category, perfetto.PerfettoTeCategoryImplGetEnabled(category).contents, descriptor


@lru_cache(maxsize=4096)
def _kind_at(site: Site) -> c_void_p | None:
    utrace = library()
    return describe(utrace, "slice", [], site) if utrace else None


def _argument(name: str, value: object) -> _Argument:
    member = "uint" if type(value) is int and value >= 1 << 63 else type(value).__name__
    argument = _Argument(_ARGUMENT_TYPES[member], encode(name))
    setattr(argument.value, member, encode(value) if isinstance(value, str) else value)
    return argument


class Slice:
    """A `with` block that is a slice on its thread's track. If an exception ends it, it has an argument `raised`."""

    __slots__ = ("_name", "_category", "_values", "_sites")

    def __init__(self, name: str, /, category: str = "python", **values: object) -> None:
        self._name, self._category, self._values = name, category, values
        self._sites: list[Site | None] = []  # One for each block that it is in; None if its begin was not recorded.

    def _emit(self, perfetto: ctypes.CDLL, event: int, site: Site, values: dict[str, object]) -> None:
        arguments = [_argument(name, plain(value)) for name, value in values.items() if value is not None]
        extras = (c_void_p * (len(arguments) + 1))(*map(ctypes.addressof, arguments))
        perfetto.UtraceEmitAt(_kind_at(site), _category(perfetto, self._category)[0], event, encode(self._name), extras)

    def __enter__(self) -> None:
        perfetto = _timelines()
        if perfetto and _category(perfetto, self._category)[1]:
            site = site_of(_getframe(1))
            self._emit(perfetto, _BEGIN, site, self._values)
            self._sites.append(site)
        else:
            self._sites.append(None)

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        site = self._sites.pop()
        if site and (perfetto := _timelines()):
            self._emit(perfetto, _END, site, {"raised": raised and raised.__name__})
