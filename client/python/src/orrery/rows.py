"""Turns Arrow results into tuples of Python's own values."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_manager import AdbcStatusCode, DataError

Row = tuple[Any, ...]

_DAYS_PER_MONTH = 30


def rows_of(table: pa.Table) -> Iterator[Row]:
    for batch in table.to_batches():
        yield from zip(*map(_values_of, batch.schema, batch.columns), strict=True)


def _values_of(field: pa.Field, column: pa.Array) -> list[Any]:
    if pa.types.is_interval(field.type):
        return [None if value is None else _timedelta(value) for value in column.to_pylist()]
    if pa.types.is_date(field.type):
        column = _without_infinities(field, column, pa.int32(), date.min, date.max)
    elif pa.types.is_timestamp(field.type):
        zone = UTC if field.type.tz else None
        limits = (limit.replace(tzinfo=zone) for limit in (datetime.min, datetime.max))
        column = _without_infinities(field, column, pa.int64(), *limits)
    values: list[Any] = column.to_pylist()
    return values


def _timedelta(interval: pa.MonthDayNano) -> timedelta:
    days = interval.months * _DAYS_PER_MONTH + interval.days
    return timedelta(days=days, microseconds=interval.nanoseconds // 1000)


def _without_infinities(
    field: pa.Field, column: pa.Array, integer: pa.DataType, *limits: date
) -> pa.Array:
    """The server sends an infinite time as the largest integer of its width, or the negative."""
    counts = column.view(integer)
    infinity = 2 ** (integer.bit_width - 1) - 1
    least, greatest = pa.array(limits, field.type).view(integer)
    counts = pc.if_else(pc.equal(counts, infinity), greatest, counts)
    counts = pc.if_else(pc.equal(counts, -infinity), least, counts)
    if pc.any(pc.or_(pc.less(counts, least), pc.greater(counts, greatest))).as_py():
        raise DataError(
            f'Column "{field.name}" has a time outside the years 1 to 9999 that Python can hold. '
            "Fetch it as Arrow, or cast it to text.",
            status_code=AdbcStatusCode.INVALID_DATA,
        )
    return counts.view(field.type)
