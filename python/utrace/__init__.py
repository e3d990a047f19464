"""Reads and writes the records of utrace, a flight recorder, through its installed libraries."""

from ._native import LibraryNotFoundError
from .reading import DamageWarning, ReadError, ReadWarning, Table, Trace, UsageError, read
from .recording import Handler, Object, report
from .slices import Slice

__all__ = [
    "DamageWarning", "Handler", "LibraryNotFoundError", "Object", "ReadError", "ReadWarning", "Slice", "Table", "Trace",
    "UsageError", "read", "report",
]
