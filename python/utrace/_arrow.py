"""Arrow's C stream interface: handing a stream to other packages, and reading one with none."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

Release = CFUNCTYPE(None, c_void_p)


class Schema(Structure):
    pass


class Array(Structure):
    pass


Schema._fields_ = [
    ("format", c_char_p), ("name", c_char_p), ("metadata", c_void_p), ("flags", c_int64), ("n_children", c_int64),
    ("children", POINTER(POINTER(Schema))), ("dictionary", POINTER(Schema)), ("release", Release),
    ("private_data", c_void_p),
]
Array._fields_ = [
    ("length", c_int64), ("null_count", c_int64), ("offset", c_int64), ("n_buffers", c_int64), ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)), ("children", POINTER(POINTER(Array))), ("dictionary", POINTER(Array)),
    ("release", Release), ("private_data", c_void_p),
]


class Stream(Structure):
    _fields_ = [
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)), ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)), ("release", Release), ("private_data", c_void_p),
    ]


def release(owner: Schema | Array | Stream) -> None:
    if owner.release:
        owner.release(byref(owner))


_CAPSULE_NAME = b"arrow_array_stream"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
# A capsule's destructor cannot be Python code, for it may run while an exception is being raised. So capsules
# are kept here, each with its stream, until nothing else refers to them.
_lent: dict[object, Stream] = {}
_lending = threading.Lock()


def _count_references() -> list[tuple[object, int]]:
    return [(capsule, sys.getrefcount(capsule)) for capsule in list(_lent)]


def _take_back_capsules() -> None:
    """Releases the streams of capsules that were dropped unread."""
    # How many references the counting itself makes depends on the interpreter, so it counts a new object too.
    _lent[object()] = Stream()
    counts = _count_references()
    unused = counts[-1][1]
    for capsule, count in counts:
        if count <= unused:
            release(_lent.pop(capsule))


def lend(stream: Stream) -> object:
    capsule: object = _new_capsule(ctypes.addressof(stream), _CAPSULE_NAME, None)
    with _lending:
        _take_back_capsules()
        _lent[capsule] = stream
    return capsule


_NUMBERS: dict[bytes, Any] = {
    b"c": ctypes.c_int8, b"s": ctypes.c_int16, b"i": ctypes.c_int32, b"l": c_int64, b"tsn:": c_int64,
    b"C": ctypes.c_uint8, b"S": ctypes.c_uint16, b"I": ctypes.c_uint32, b"L": ctypes.c_uint64,
    b"f": ctypes.c_float, b"g": ctypes.c_double,
}


def _numbers(address: int, kind: Any, count: int) -> list[Any]:
    return list((kind * count).from_address(address)[:])


def _bits(address: int, count: int) -> list[bool]:
    data = ctypes.string_at(address, (count + 7) // 8)
    return [bool(data[index >> 3] >> (index & 7) & 1) for index in range(count)]


def _values(schema: Schema, array: Array) -> list[Any]:
    """Of the types that libutrace-reader makes."""
    count, buffers = array.length, array.buffers
    children = [_values(schema.children[i].contents, array.children[i].contents) for i in range(schema.n_children)]
    values: list[Any]
    if schema.format == b"+s":
        names = column_names(schema)
        values = [dict(zip(names, row)) for row in zip(*children)] if children else [{} for _ in range(count)]
    elif schema.format in (b"u", b"+l"):
        ends = _numbers(buffers[1], ctypes.c_int32, count + 1)
        whole = children[0] if children else ctypes.string_at(buffers[2], ends[-1])
        parts: list[Any] = [whole[start:end] for start, end in zip(ends, ends[1:])]
        values = parts if children else [part.decode() for part in parts]
    elif schema.format == b"b":
        values = _bits(buffers[1], count)
    else:
        values = _numbers(buffers[1], _NUMBERS[schema.format], count)
    if array.null_count:
        values = [value if is_valid else None for value, is_valid in zip(values, _bits(buffers[0], count))]
    if schema.dictionary:
        names = _values(schema.dictionary.contents, array.dictionary.contents)
        values = [None if index is None else names[index] for index in values]
    return values


def column_names(schema: Schema) -> list[str]:
    return [schema.children[i].contents.name.decode() for i in range(schema.n_children)]


def schema_of(stream: Stream) -> Schema:
    schema = Schema()
    if stream.get_schema(byref(stream), byref(schema)) != 0:
        raise MemoryError
    return schema


def rows(open_stream: Callable[[], Stream], failure: Callable[[str], BaseException]) -> Iterator[dict[str, Any]]:
    stream, schema, batch = open_stream(), Schema(), Array()
    try:
        schema = schema_of(stream)
        while stream.get_next(byref(stream), byref(batch)) == 0:
            if not batch.release:
                return
            values = _values(schema, batch)
            release(batch)
            yield from values
        raise failure(stream.get_last_error(byref(stream)).decode())
    finally:
        for owner in batch, schema, stream:
            release(owner)
