"""Sends a large INSERT as a load, which has no limit on its size and is one commit all the same."""

from collections.abc import Sequence
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_manager import DataError

from orrery.connection import Connection
from orrery.cursor import Cursor
from orrery.names import find_table
from orrery.parameters import parameter_batch
from orrery.sqlalchemy.reflection import PRIMARY_KEY

_LEAST_ROWS = 1000


def load_if_large(cursor: Cursor, sql: str, rows: Sequence[Any], context: Any) -> bool:
    """Does nothing, and returns False, unless the load would mean just what `sql` does."""
    if len(rows) < _LEAST_ROWS or not getattr(context, "isinsert", False):
        return False
    compiled = context.compiled
    table, quoter = compiled.statement.table, compiled.preparer
    if not all(key in table.c for key in compiled.positiontup):
        return False
    names = [str(table.c[key].name) for key in compiled.positiontup]
    columns, markers = ", ".join(map(quoter.quote, names)), ", ".join("?" * len(names))
    if (
        not names
        or sql != f"INSERT INTO {quoter.format_table(table)} ({columns}) VALUES ({markers})"
    ):
        return False
    found = find_table(cursor, str(table.name), table.schema and str(table.schema))
    # A load would overwrite a row whose key is taken.
    if found is None or cursor.execute(PRIMARY_KEY, found).fetchall():
        return False
    batch = parameter_batch(rows)
    cursor.execute(f"SELECT {columns} FROM {quoter.format_table(table)} LIMIT 0")
    if any(map(_may_differ, batch.columns, cursor.fetch_arrow_table().schema.types)):
        return False
    has_transaction = not cast(Connection, cursor.connection).autocommit
    if has_transaction:
        cursor.execute("SAVEPOINT orrery_load")
    try:
        cursor.adbc_ingest(found[1], batch.rename_columns(names), "append", db_schema_name=found[0])
    except DataError:
        # A load refuses, and keeps nothing, where INSERT may round or convert.
        if has_transaction:
            cursor.execute("ROLLBACK TO orrery_load")
        return False
    if has_transaction:
        cast(Connection, cursor.connection).execute("RELEASE orrery_load").close()
    return True


def _may_differ(values: pa.Array, target: pa.DataType) -> bool:
    """Whether a load might store what INSERT would refuse, or would store as another value."""
    if pa.types.is_string(values.type):
        # Only a load reads `2.0` as an integer, and `UTC+2` as east.
        return pa.types.is_integer(target) or getattr(target, "tz", None) is not None
    if pa.types.is_floating(values.type) and pa.types.is_decimal(target):
        # A cast keeps 15 digits of a double and 6 of a real.
        digits = 15 if values.type == pa.float64() else 6
        return bool(pc.max(pc.abs(values)).as_py() >= 10 ** (digits - target.scale))
    return bool(pa.types.is_union(values.type))
