"""Writes a trace's tables as a Parquet data set, through pyarrow."""

from __future__ import annotations

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import pyarrow
import pyarrow.parquet

from .reading import Table, Trace

_ROW_GROUP_BYTES = 16 << 20
_NAME_BYTES_MAX = 200


def folder_name(table: str) -> str:
    """One folder, which no shell, glob or URL takes for more, and no reader passes over as hidden."""
    name = re.sub(r"^[_.-]|[^\w.-]", lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), table)
    if len(name.encode()) <= _NAME_BYTES_MAX:
        return name
    return f"{name[:_NAME_BYTES_MAX // 5]}%-{hashlib.sha256(table.encode()).hexdigest()[:32]}"


def _row_groups(table: Table) -> Iterator[pyarrow.Table]:
    batches, size = [], 0
    for batch in pyarrow.RecordBatchReader.from_stream(table):
        batches.append(batch)
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield pyarrow.Table.from_batches(batches)
            batches, size = [], 0
    if batches:
        yield pyarrow.Table.from_batches(batches)


def _draft(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.part")


def write(trace: Trace, folder: str | os.PathLike[str]) -> list[str]:
    """Adds a file to FOLDER/TABLE/ for each table that has rows, and returns their paths.

    The files have a random name, so many writers can share the folder. They get it once all are whole.
    """
    name = f"{uuid.uuid4().hex}.parquet"
    paths: list[str] = []
    os.makedirs(folder, exist_ok=True)
    try:
        for table in trace.tables():
            with ExitStack() as stack:
                writer = None
                for rows in _row_groups(table):
                    if writer is None:
                        paths.append(os.path.join(folder, folder_name(table.name), name))
                        os.makedirs(os.path.dirname(paths[-1]), exist_ok=True)
                        file = stack.enter_context(open(_draft(paths[-1]), "xb"))
                        writer = stack.enter_context(
                            pyarrow.parquet.ParquetWriter(file, rows.schema, version="2.6", compression="zstd"))
                    writer.write_table(rows)
        for path in paths:
            os.rename(_draft(path), path)
    finally:
        for path in paths:
            with suppress(OSError):
                os.unlink(_draft(path))
    return paths
