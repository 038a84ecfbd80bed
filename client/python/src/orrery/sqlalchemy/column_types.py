"""Orrery's types in SQLAlchemy's terms."""

from typing import Any

from sqlalchemy import types
from sqlalchemy.dialects import postgresql as pg
from sqlalchemy.dialects.postgresql.json import JSONPathType

_PLAIN_TYPES: dict[str, types.TypeEngine[Any]] = {
    "bool": types.BOOLEAN(),
    "int2": types.SMALLINT(),
    "int4": types.INTEGER(),
    "int8": types.BIGINT(),
    "float4": types.REAL(),
    "float8": pg.DOUBLE_PRECISION(),
    "text": types.TEXT(),
    "date": types.DATE(),
    "interval": pg.INTERVAL(),
    "uuid": pg.UUID(as_uuid=True),
    "bytea": pg.BYTEA(),
    "json": pg.JSON(),
    "jsonb": pg.JSONB(),
}
_MICROSECOND_DIGITS = 6


class _ParsedByCursor:
    def result_processor(self, dialect: Any, coltype: object) -> None:
        return None


class _Json(_ParsedByCursor, pg.JSON):  # type: ignore[misc,type-arg,unused-ignore]
    pass


class _Jsonb(_ParsedByCursor, pg.JSONB):  # type: ignore[misc,type-arg,unused-ignore]
    pass


ADAPTED_TYPES: dict[Any, Any] = {
    types.ARRAY: pg.ARRAY,
    types.JSON: _Json,
    types.JSON.JSONPathType: JSONPathType,
    pg.JSONB: _Jsonb,
}


def column_type(
    kind: str, name: str, length: int | None, precision: int, scale: int, second_digits: int | None
) -> types.TypeEngine[Any]:
    """From the columns of `information_schema.columns`. An enum is read and written as text."""
    if kind == "ARRAY":
        return pg.ARRAY(column_type("", name[1:], None, precision, scale, None))
    digits = None if second_digits == _MICROSECOND_DIGITS else second_digits
    match name:
        case "numeric":
            return types.NUMERIC(precision, scale)
        case "varchar":
            return types.VARCHAR(length)
        case "bpchar":
            return types.CHAR(length)
        case "time":
            return pg.TIME(precision=digits)
        case "timestamp" | "timestamptz":
            return pg.TIMESTAMP(timezone=name == "timestamptz", precision=digits)
    return _PLAIN_TYPES.get(name, types.TEXT())
