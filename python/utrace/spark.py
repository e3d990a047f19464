"""A data source for Spark 4.

    spark.dataSource.register(utrace.spark.UtraceDataSource)
    spark.read.format("utrace").option("struct", "launch").load(folder)
"""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema

from .reading import ReadError, Table, Trace, UsageError

_FILTERS = ("object", "pid", "tid", "rank", "since", "until", "where", "schema")
_BYTES_PER_TASK = 128 << 20
_PROCESSES_PER_TASK = 1000
_TASKS = 64


def _spark_type(kind: pyarrow.DataType) -> pyarrow.DataType:
    """Spark has no unsigned numbers, no dictionaries and no nanoseconds."""
    if pyarrow.types.is_unsigned_integer(kind):
        return pyarrow.decimal128(20) if kind.bit_width == 64 else pyarrow.type_for_alias(f"int{2 * kind.bit_width}")
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_spark_type(kind.value_type))
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_spark_type(field.type)) for field in kind])
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", "UTC")
    return pyarrow.string() if pyarrow.types.is_dictionary(kind) else kind


def _schema_of(table: Table) -> pyarrow.Schema:
    return pyarrow.RecordBatchReader.from_stream(table).schema


def _spark_schema(schema: pyarrow.Schema) -> pyarrow.Schema:
    """Each time comes again as TIME_ns, which is exact."""
    fields = []
    for field in schema:
        fields.append(field.with_type(_spark_type(field.type)))
        if pyarrow.types.is_timestamp(field.type):
            fields.append(pyarrow.field(field.name + "_ns", pyarrow.int64()))
    return pyarrow.schema(fields)


def _conform(batch: pyarrow.RecordBatch, schema: pyarrow.Schema) -> pyarrow.RecordBatch:
    columns = dict(zip(batch.schema.names, batch.columns))
    columns.update({name + "_ns": column for name, column in columns.items() if pyarrow.types.is_timestamp(column.type)})
    return pyarrow.RecordBatch.from_arrays([
        columns[field.name].cast(field.type, safe=not pyarrow.types.is_timestamp(field.type))
        if field.name in columns else pyarrow.nulls(len(batch), field.type) for field in schema], schema=schema)


def _holds(whole: pyarrow.Schema, part: pyarrow.Schema) -> bool:
    """Whether each column of `part` is in `whole`, with the same type or a wider integer."""
    def fits(narrow: pyarrow.DataType, wide: pyarrow.DataType | None) -> bool:
        if wide is not None and pyarrow.types.is_list(narrow) and pyarrow.types.is_list(wide):
            return fits(narrow.value_type, wide.value_type)
        return wide is not None and (narrow == wide or any(
            test(narrow) and test(wide) and narrow.bit_width < wide.bit_width
            for test in (pyarrow.types.is_signed_integer, pyarrow.types.is_unsigned_integer)))

    types = dict(zip(whole.names, whole.types))
    return all(fits(field.type, types.get(field.name)) for field in part)


def _files_that_belong_together(trace: Trace) -> list[list[str]]:
    """All dumps of a process go together, and so do processes that share a file, such as a pack."""
    leaders: dict[str, str] = {}

    def leader(path: str) -> str:
        while leaders.setdefault(path, path) != path:
            leaders[path] = path = leaders[leaders[path]]
        return path

    first_paths: dict[int, str] = {}
    for dump in trace["dumps"]:
        leaders[leader(dump["path"])] = leader(first_paths.setdefault(dump["process_id"], dump["path"]))
    groups = defaultdict(list)
    for path in list(leaders):
        groups[leader(path)].append(path)
    return list(groups.values())


def _share_out(groups: list[list[str]], task_count: int | None) -> list[list[str]]:
    sizes = [sum(map(os.path.getsize, group)) for group in groups]
    if task_count is None:
        task_count = max(sum(sizes) // _BYTES_PER_TASK, len(groups) // _PROCESSES_PER_TASK, _TASKS)
    tasks: list[list[str]] = [[] for _ in range(max(1, min(task_count, len(groups))))]
    for place, index in enumerate(sorted(range(len(groups)), key=sizes.__getitem__)):
        tasks[place % len(tasks)] += groups[index]
    return tasks


class _Reader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, options: list[tuple[str, str]], name: str, family: str, schemas: dict[str, pyarrow.Schema],
                 tasks: list[list[str]]) -> None:
        self.options, self.name, self.family, self.schemas, self.tasks = options, name, family, schemas, tasks

    def partitions(self) -> list[InputPartition]:
        # The reader travels to every task, which needs only its own files.
        tasks, self.tasks = self.tasks, []
        return [InputPartition(paths) for paths in tasks]

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        schema = _spark_schema(self.schemas[self.name])
        for table in Trace(partition.value, self.options).tables() if partition.value else ():
            if table.family == self.family and self._home(table) == self.name:
                for batch in pyarrow.RecordBatchReader.from_stream(table):
                    yield _conform(batch, schema)

    def _home(self, table: Table) -> str:
        """Where structs of one name clash, a task numbers their tables by the processes that it has."""
        if len(self.schemas) == 1:
            return self.name
        own = _schema_of(table)
        for name, schema in self.schemas.items():
            if _holds(schema, own):
                return name
        raise ReadError(f"the structs named {self.family!r} clash in too many ways; choose some with the option 'object'")


class UtraceDataSource(DataSource):  # type: ignore[misc]
    """The driver reads the descriptions in the dumps, and each task the records of some processes."""

    @classmethod
    def name(cls) -> str:
        return "utrace"

    def schema(self) -> Any:
        reader = self._planned
        return from_arrow_schema(_spark_schema(reader.schemas[reader.name]))

    def reader(self, schema: Any) -> DataSourceReader:
        if schema != self.schema():
            raise UsageError("a dump describes itself, so give no schema; select columns after loading")
        return self._planned

    @cached_property
    def _planned(self) -> _Reader:
        paths = json.loads(self.options.get("paths", "[]")) + [path for path in [self.options.get("path")] if path]
        name, task_count = self.options.get("struct"), self.options.get("partitions")
        if not paths or not name:
            raise UsageError('name a struct and a folder: .option("struct", "launch").load(folder)')
        options = [("--" + key, os.path.abspath(self.options[key]) if key == "schema" else self.options[key])
                   for key in _FILTERS if key in self.options]
        trace = Trace([os.path.abspath(path.removeprefix("file:")) for path in paths], options)
        family = trace[name].family
        schemas = {table.name: _schema_of(table) for table in trace.tables() if table.family == family}
        tasks = _share_out(_files_that_belong_together(trace), int(task_count) if task_count else None)
        return _Reader(options, name, family, schemas, tasks)
