"""Turns Arrow results into tuples of Python's own values."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from orrery.errors import data_error

Row = tuple[Any, ...]

_DAYS_PER_MONTH = 30
_MICROS_PER_DAY = 86_400_000_000
_TYPE_NAME = b"ARROW:FLIGHT:SQL:TYPE_NAME"
_READERS: dict[bytes, Callable[[str], Any]] = {
    b"json": json.loads,
    b"jsonb": json.loads,
    b"uuid": UUID,
}


def rows_of(table: pa.Table) -> Iterator[Row]:
    for batch in table.to_batches():
        yield from zip(*map(values_of, batch.schema, batch.columns), strict=True)


def with_finite_times(column: pa.Array) -> pa.Array:
    """The server sends an infinite time as the largest integer of its width, or the negative."""
    least, greatest = _limits(column.type)
    counts = column.view(least.type)
    infinity = 2 ** (least.type.bit_width - 1) - 1
    counts = pc.if_else(pc.equal(counts, infinity), greatest, counts)
    return pc.if_else(pc.equal(counts, -infinity), least, counts).view(column.type)


def check_years(name: str, column: pa.Array) -> None:
    least, greatest = _limits(column.type)
    counts = column.view(least.type)
    if pc.any(pc.or_(pc.less(counts, least), pc.greater(counts, greatest))).as_py():
        raise data_error(
            f'Column "{name}" has a time outside the years 1 to 9999 that Python can hold. '
            "Fetch it as Arrow, or cast it to text."
        )


def _check_times_of_day(name: str, column: pa.Array) -> None:
    if pc.any(pc.equal(column.cast(pa.int64()), _MICROS_PER_DAY)).as_py():
        raise data_error(
            f'Column "{name}" has the time 24:00, which Python cannot hold. '
            "Fetch it as Arrow, or cast it to text."
        )


def needs_objects(field: pa.Field) -> bool:
    """Whether Arrow's own conversions would not give what `values_of` does."""
    kind = field.type
    return bool(_reader_of(field) or pa.types.is_list(kind) or pa.types.is_time(kind))


def _reader_of(field: pa.Field) -> Callable[[str], Any] | None:
    """These types travel as text."""
    return _READERS.get((field.metadata or {}).get(_TYPE_NAME, b"").removesuffix(b"[]"))


def values_of(field: pa.Field, column: pa.Array) -> list[Any]:
    if pa.types.is_list(field.type):
        elements = iter(values_of(field.with_type(field.type.value_type), column.flatten()))
        lengths = pc.list_value_length(column).to_pylist()
        return [None if length is None else list(islice(elements, length)) for length in lengths]
    if read := _reader_of(field):
        return [None if text is None else read(text) for text in column.to_pylist()]
    if pa.types.is_time(field.type):
        _check_times_of_day(field.name, column)
    if pa.types.is_interval(field.type):
        return [None if value is None else _timedelta(value) for value in column.to_pylist()]
    if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
        column = with_finite_times(column)
        check_years(field.name, column)
    values: list[Any] = column.to_pylist()
    return values


def _timedelta(interval: pa.MonthDayNano) -> timedelta:
    days = interval.months * _DAYS_PER_MONTH + interval.days
    return timedelta(days=days, microseconds=interval.nanoseconds // 1000)


def _limits(kind: pa.DataType) -> pa.Array:
    """Python's least and greatest time, as Arrow counts them."""
    if pa.types.is_date(kind):
        return pa.array([date.min, date.max], kind).view(pa.int32())
    zone = UTC if kind.tz else None
    limits = [limit.replace(tzinfo=zone) for limit in (datetime.min, datetime.max)]
    return pa.array(limits, kind).view(pa.int64())
