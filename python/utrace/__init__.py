"""Reads and writes the records of utrace, a flight recorder, through its installed libraries."""

from ._native import LibraryNotFoundError

__all__ = ["LibraryNotFoundError"]
