"""Writes Python's nested values as JSON, with every digit of their numbers."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import pyarrow as pa

from orrery.errors import data_error


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def is_document(value: Any) -> bool:
    """Whether only JSON can hold it, since an array has one dimension."""
    return isinstance(value, Mapping) or (
        is_list(value) and any(isinstance(item, Mapping) or is_list(item) for item in value)
    )


def json_array(name: str, values: Sequence[Any]) -> pa.Array:
    try:
        texts = [None if value is None else _json_text(name, value) for value in values]
    except RecursionError:
        raise data_error(f"{name} has a value that is nested too deeply.") from None
    return pa.array(texts, pa.string()).cast(pa.json_())


def _json_text(name: str, value: Any) -> str:
    """Spells what JSON lacks as `to_jsonb` does."""
    if isinstance(value, Mapping):
        members = (
            f"{_json_text(name, str(key))}:{_json_text(name, item)}" for key, item in value.items()
        )
        return "{" + ",".join(members) + "}"
    if is_list(value):
        return "[" + ",".join(_json_text(name, item) for item in value) + "]"
    if isinstance(value, date | time):
        value = value.isoformat()
    elif isinstance(value, bytes):
        value = "\\x" + value.hex()
    elif isinstance(value, UUID | timedelta):
        value = str(value)
    elif isinstance(value, Decimal) and value.is_finite():
        return str(value)
    elif isinstance(value, Real | Decimal) and not isinstance(value, Integral):
        value = float(value) if math.isfinite(value) else json.dumps(float(value))
    elif hasattr(value, "item"):
        return _json_text(name, value.item())
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError:
        raise data_error(f"{name}: JSON cannot hold a {type(value).__name__}.") from None
