"""Functions that pack and submit records, each compiled for one call site and the types of its values."""

from __future__ import annotations

import ctypes
import enum
import numbers
import struct
import warnings
from typing import Callable

from ._runtime import SHOW_BOOL, SHOW_DECIMAL, Field, Site, describe, encode, packing

KINDS_MAX = 4096
STRING_SIZE_MAX = 4096
_CODES = {bool: "?", int: "q", float: "d", str: "s", type(None): ""}

# It is false, and records nothing, if the values are not of its kind.
Writer = Callable[[ctypes.c_void_p, str, "dict[str, object]"], bool]

_writers: dict[tuple[object, ...], Writer] = {}


def plain(value: object) -> object:
    """The value as None, a bool, an int of 64 bits, a float or a str."""
    if isinstance(value, enum.Enum):
        return str(value.name)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value) if -(1 << 63) <= int(value) < 1 << 64 else hex(value)
    if isinstance(value, numbers.Real):
        return float(value)
    text = value.hex() if isinstance(value, (bytes, bytearray)) else str(value)
    return encode(text[:STRING_SIZE_MAX]).decode()


def _compile(utrace: ctypes.CDLL, name: str, values: dict[str, object], codes: list[str], site: Site) -> Writer:
    """The source holds only numbers of ours. The program's names reach it as constants."""
    fields = [
        Field(key, code, show=SHOW_BOOL if code == "?" else SHOW_DECIMAL) for key, code in zip(values, codes) if code
    ]
    scope: dict[str, object] = {
        "NAME": name,
        "KIND": describe(utrace, name, fields, site),
        "submit": utrace.UtraceSubmitKind,
        "pack": struct.Struct(packing(fields)).pack,
        "UNFIT": (KeyError, UnicodeError, struct.error),
    }
    loads, tests, numbers, strings = ["pass"], ["name == NAME", f"len(values) == {len(codes)}"], [], []
    for index, ((key, value), code) in enumerate(zip(values.items(), codes)):
        scope[f"KEY{index}"], scope[f"TYPE{index}"] = key, type(value)
        loads.append(f"v{index} = values[KEY{index}]")
        tests.append(f"type(v{index}) is TYPE{index}")
        if code == "s":
            tests.append(f"len(v{index}) <= {STRING_SIZE_MAX}")
            numbers.append(f"len(s{index} := v{index}.encode())")
            strings.append(f" + s{index}")
        elif code:
            numbers.append(f"v{index}")
    source = f"""
def write(handle, name, values):
    try:
        {"; ".join(loads)}
        if not ({" and ".join(tests)}):
            return False
        record = pack({", ".join(numbers)}){"".join(strings)}
    except UNFIT:
        return False
    submit(handle, KIND, record, len(record))
    return True
"""
    exec(source, scope)
    return scope["write"]  # type: ignore[return-value]


def writer_for(utrace: ctypes.CDLL, name: str, values: dict[str, object], site: Site) -> Writer | None:
    """The values are plain ones. None past the limit, which only names that are made at run time can reach."""
    codes = ["Q" if type(value) is int and value >= 1 << 63 else _CODES[type(value)] for value in values.values()]
    key = (name, site, *values, *codes)
    if key not in _writers and len(_writers) < KINDS_MAX:
        _writers[key] = _compile(utrace, name, values, codes, site)
    elif key not in _writers:
        warnings.warn(f"utrace: records of more than {KINDS_MAX} kinds are dropped", RuntimeWarning, stacklevel=1)
    return _writers.get(key)
