"""Reads and writes the records of utrace, a flight recorder, through its installed libraries."""

from ._native import LibraryNotFoundError
from .recording import Handler, Object, report
from .slices import Slice

__all__ = ["Handler", "LibraryNotFoundError", "Object", "Slice", "report"]
