"""Turns Python's values into Arrow arrays, and changes none of them.

PyArrow alone would take a column's type from its first value, and force the others into it.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate
from numbers import Integral, Real
from types import NoneType
from typing import Any
from uuid import UUID

import pyarrow as pa

from orrery.documents import is_document, is_list, json_array
from orrery.errors import data_error

_SELF_EVIDENT = {bool, bytes, date, float, str, timedelta}
_BIGINT_RANGE = range(-(2**63), 2**63)


def parameter_array(name: str, values: Sequence[Any]) -> pa.Array:
    """Values of several kinds make a union, so that each means what it would alone."""
    if (array := _uniform_array(name, values)) is not None:
        return _narrowed(array)
    ids: dict[object, int] = {}
    members: dict[int, list[Any]] = defaultdict(list)
    row_ids, offsets = [], []
    values = [_as_literal(name, _plain(value)) for value in values]
    for value in values:
        row_ids.append(member := ids.setdefault(_kind(value), len(ids)))
        offsets.append(len(members[member]))
        members[member].append(value)
    if len(ids.keys() - {NoneType}) <= 1:
        return _narrowed(_array(name, values))
    children = [_narrowed(_array(name, member)) for member in members.values()]
    return pa.UnionArray.from_dense(
        pa.array(row_ids, pa.int8()), pa.array(offsets, pa.int32()), children
    )


def column_array(name: str, values: Sequence[Any]) -> pa.Array:
    """Values of several kinds take the one type that holds them all, if there is one."""
    if (array := _uniform_array(name, values)) is not None:
        return array
    values = [_plain(value) for value in values]
    if any(map(is_document, values)):
        return json_array(name, values)
    examples = {_kind(value): value for value in values if value is not None}.values()
    if examples and all(map(is_list, examples)):
        return _list_array(name, values)
    if any(isinstance(value, str) for value in examples):
        values = [_as_literal(name, value) for value in values]
        examples = {_kind(value): value for value in values if value is not None}.values()
    if len(examples) <= 1:
        return _array(name, values)
    if all(isinstance(value, Real) for value in examples):
        return _array(name, values)
    if all(isinstance(value, Real | Decimal) for value in examples):
        return _array(name, [None if value is None else Decimal(str(value)) for value in values])
    are_times = all(isinstance(value, date) for value in examples)
    if are_times and len({_has_zone(value) for value in examples}) == 1:
        midnight = time()
        return _array(
            name, [datetime.combine(v, midnight) if type(v) is date else v for v in values]
        )
    raise data_error(
        f"{name} has values that no one type holds: {', '.join(map(repr, examples)):.200}. "
        "Convert them to one type."
    )


def _narrowed(array: pa.Array) -> pa.Array:
    """A whole number is an integer if it fits one, as a literal is."""
    narrower = {pa.int64(): pa.int32(), pa.list_(pa.int64()): pa.list_(pa.int32())}
    with suppress(pa.ArrowInvalid):
        return array.cast(narrower[array.type]) if array.type in narrower else array
    return array


def _uniform_array(name: str, values: Sequence[Any]) -> pa.Array | None:
    """Spares the commonest columns a look at each value."""
    classes = set(map(type, values)) - {NoneType}
    if classes == {int}:
        try:
            return pa.array(values, pa.int64())
        except OverflowError:
            return None
    return _converted(name, values) if len(classes) <= 1 and classes <= _SELF_EVIDENT else None


def _plain(value: Any) -> Any:
    """Stands in for a value that Orrery or PyArrow has no type for."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, time) and value.tzinfo:
        return str(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Decimal) and not value.is_finite():
        return float(value)
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.datetime64 | numpy.timedelta64):
        # NumPy gives Python's own value for all units but those below a microsecond.
        return value if isinstance(value.item(), int) else value.item()
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value) if int(value) in _BIGINT_RANGE else Decimal(int(value))
    return value


def _as_literal(name: str, value: Any) -> Any:
    """As text, these take the type of their place: a column of text, say, or one of their own."""
    if is_document(value):
        return json_array(name, [value]).storage[0].as_py()
    if is_list(value):
        return [_as_literal(name, item) for item in value]
    return str(value) if isinstance(value, time | UUID) else value


def _list_array(name: str, lists: Sequence[Any]) -> pa.Array:
    present = [() if items is None else items for items in lists]
    elements = column_array(name, [item for items in present for item in items])
    return pa.ListArray.from_arrays(
        pa.array([0, *accumulate(map(len, present))], pa.int32()),
        elements,
        mask=pa.array([items is None for items in lists], pa.bool_()),
    )


def _has_zone(value: date) -> bool:
    return isinstance(value, datetime) and value.utcoffset() is not None


def _kind(value: Any) -> object:
    if isinstance(value, Decimal):
        return Decimal, value.as_tuple().exponent
    if is_list(value):
        return list, frozenset(_kind(_plain(item)) for item in value)
    if isinstance(value, datetime):
        return datetime, _has_zone(value)
    return timedelta if isinstance(value, timedelta) else type(value)


def _array(name: str, values: Sequence[Any]) -> pa.Array:
    """Keeps the nanoseconds of pandas' times, which PyArrow drops unless it is asked for them."""
    if any(map(is_list, values)):
        return _list_array(name, values)
    if any(isinstance(value, UUID) for value in values):
        return pa.array([value and value.bytes for value in values], pa.binary(16)).cast(pa.uuid())
    array = _converted(name, values)
    if pa.types.is_timestamp(array.type) and any(getattr(v, "nanosecond", 0) for v in values):
        return _converted(name, values, pa.timestamp("ns", array.type.tz))
    if pa.types.is_duration(array.type) and any(getattr(v, "nanoseconds", 0) for v in values):
        return _converted(name, values, pa.duration("ns"))
    return array


def _converted(name: str, values: Sequence[Any], arrow_type: pa.DataType = None) -> pa.Array:
    try:
        return pa.array(values, arrow_type)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise data_error(f"{name}: {error}") from None
