"""libutrace's functions, and the kinds of record that Python describes to it."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import NamedTuple

from ._native import LibraryNotFoundError, load

# The values of include/atrace_types.h and include/utrace_kinds.h.
TRACER_TYPE_SCHEDULE = 0
FIELD_TYPES = {"B": 2, "?": 2, "i": 5, "q": 7, "Q": 8, "d": 33, "s": 48}  # By the code of `struct`.
SHOW_DECIMAL, SHOW_HEX, SHOW_BOOL = 0, 2, 5
ROLES = {"": 0, "group": 1, "sequence": 2, "phase": 3, "match": 4, "peer": 5, "direction": 6, "tag": 7}
ROLES |= {"sent": 10, "received": 11}


class Field(NamedTuple):
    name: str
    code: str
    role: str = ""
    show: int = SHOW_DECIMAL
    value_names: Sequence[str] = ()


class Site(NamedTuple):
    file: str
    line: int
    function: str


class _Field(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("value_names", ctypes.POINTER(c_char_p)),
        ("type", c_uint8),
        ("mode", c_uint8),
        ("role", c_uint8),
    ]


class _Attributes(ctypes.Structure):
    _fields_ = [
        ("exit_save", c_bool),
        ("records", c_uint16),
        ("record_size", c_uint16),
        ("layouts", c_void_p * 10),
        ("reserved", c_uint8 * 32),
    ]


def encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


@cache
def library() -> ctypes.CDLL | None:
    """Its calls keep the GIL, since they do not block and giving it up would cost more than they do."""
    try:
        utrace = load("libutrace.so.0", ctypes.PyDLL)
        utrace.UtraceDescribe.restype = c_void_p
    except (LibraryNotFoundError, AttributeError):
        return None
    utrace.UtraceCreateWithAttr.restype = ctypes.c_ssize_t
    utrace.UtraceLastError.restype = c_char_p
    utrace.UtraceSetEnabled.argtypes = [c_void_p, c_bool]
    utrace.UtraceIsEnabled.restype = c_bool
    utrace.UtraceLastDumpPath.argtypes = [c_char_p, c_size_t]
    utrace.UtraceDeclareGroup.argtypes = [c_uint64, c_char_p, c_void_p, c_uint32]
    utrace.UtraceJoinGroup.argtypes = [c_uint64, c_char_p, c_uint32, c_uint32]
    return utrace


def last_error(utrace: ctypes.CDLL) -> str:
    return str(utrace.UtraceLastError(), errors="replace")


def create_object(utrace: ctypes.CDLL, name: str, records: int, record_size: int) -> c_void_p:
    if not (0 < records <= 0xFFFF and 0 < record_size <= 4096):
        raise ValueError("an object keeps 1 to 65,535 records, of 1 to 4,096 bytes")
    attributes = _Attributes(records=records, record_size=record_size)
    handle = utrace.UtraceCreateWithAttr(c_int(TRACER_TYPE_SCHEDULE), encode(name), ctypes.byref(attributes))
    if handle < 0:
        warnings.warn(f"utrace: {last_error(utrace)}", RuntimeWarning, stacklevel=3)
    return c_void_p(handle)


def describe(utrace: ctypes.CDLL, name: str, fields: Sequence[Field], site: Site) -> c_void_p:
    """A kind for UtraceSubmitKind. If the library refuses it, that is a warning, and its records are dropped."""
    described = (_Field * len(fields))()
    for field, given in zip(described, fields):
        field.name = encode(given.name)
        field.type, field.mode, field.role = FIELD_TYPES[given.code], given.show, ROLES[given.role]
        if given.value_names:
            field.value_names = (c_char_p * (len(given.value_names) + 1))(*map(encode, given.value_names))
    kind = utrace.UtraceDescribe(
        encode(name), described, len(fields), encode(site.file), site.line, encode(site.function)
    )
    if kind is None:
        warnings.warn_explicit(f"utrace: {last_error(utrace)}", RuntimeWarning, site.file, site.line)
    return c_void_p(kind)


def packing(fields: Sequence[Field]) -> str:
    """The format for `struct`. A string's length stands in its place, and its bytes follow the last field."""
    return "<" + "".join(field.code for field in fields).replace("s", "H")
