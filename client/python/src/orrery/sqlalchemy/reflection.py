"""Reads tables, columns and keys from `information_schema`."""

from itertools import groupby
from typing import Any

from sqlalchemy.engine import Connection
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.exc import NoSuchTableError

from orrery.sqlalchemy.column_types import column_type

_IS_TABLE = "lower(t.table_schema) = lower(?) AND lower(t.table_name) = lower(?)"

_COLUMNS = f"""
    SELECT column_name, is_nullable, comment, data_type, udt_name,
           character_maximum_length, numeric_precision, numeric_scale, datetime_precision
    FROM information_schema.columns t
    LEFT JOIN system.comments USING (table_schema, table_name, column_name)
    WHERE {_IS_TABLE} ORDER BY ordinal_position"""

PRIMARY_KEY = f"""
    SELECT t.constraint_name, k.column_name
    FROM information_schema.table_constraints t
    JOIN information_schema.key_column_usage k USING (constraint_name, table_schema, table_name)
    WHERE {_IS_TABLE} AND t.constraint_type = 'PRIMARY KEY' ORDER BY k.ordinal_position"""

_FOREIGN_KEYS = f"""
    SELECT t.constraint_name, p.table_schema, p.table_name, v.table_name IS NOT NULL,
           t.column_name, p.column_name
    FROM information_schema.key_column_usage t
    JOIN information_schema.referential_constraints r USING (constraint_schema, constraint_name)
    JOIN information_schema.key_column_usage p
      ON p.constraint_schema = r.unique_constraint_schema
     AND p.constraint_name = r.unique_constraint_name
     AND p.ordinal_position = t.position_in_unique_constraint
    LEFT JOIN system.visible_tables v
      ON v.table_schema = p.table_schema AND v.table_name = p.table_name
    WHERE {_IS_TABLE} ORDER BY t.constraint_name, t.ordinal_position"""

_CHECKS = f"""
    SELECT constraint_name, check_clause FROM information_schema.check_constraints t
    WHERE {_IS_TABLE} ORDER BY 1"""

_INDEXES = f"""
    SELECT index_name, is_unique, nulls_are_distinct, predicate, column_name, expression
    FROM system.indexes t WHERE {_IS_TABLE} AND {{}} ORDER BY index_name, ordinal_position"""


def _names(connection: Connection, schema: str | None, is_view: bool) -> list[str]:
    sql = r"""SELECT table_name FROM information_schema.tables
              WHERE (is_insertable_into = 'NO') = $2 AND CASE $1
                WHEN '' THEN (table_schema, table_name) IN (TABLE system.visible_tables)
                         AND table_schema NOT LIKE 'pg\_temp\_%'
                WHEN 'pg_temp' THEN table_schema LIKE 'pg\_temp\_%'
                ELSE lower(table_schema) = lower($1) END
              ORDER BY 1"""
    return list(connection.exec_driver_sql(sql, (schema or "", is_view)).scalars())


def _about(connection: Connection, sql: str, table: str, schema: str | None) -> list[Any]:
    """Without a schema, about the table that the search path finds."""
    find = "SELECT table_schema FROM system.visible_tables WHERE lower(table_name) = lower(?)"
    schema = schema or connection.exec_driver_sql(find, (table,)).scalar()
    return list(connection.exec_driver_sql(sql, (schema, table))) if schema else []


def _as_reflected(referred_schema: str, is_visible: bool, schema: str | None) -> str | None:
    """The name under which the target is reflected too, so that it is not reflected twice."""
    if schema and schema.lower() == referred_schema.lower():
        return schema
    return None if is_visible else referred_schema


def _indexes(connection: Connection, table: str, schema: str | None, test: str) -> list[Any]:
    indexes = []
    rows = _about(connection, _INDEXES.format(test), table, schema)
    for (name, is_unique, nulls_are_distinct, where), group in groupby(rows, lambda row: row[:4]):
        parts = [row[4:] for row in group]
        options: dict[str, Any] = {"postgresql_where": where} if where else {}
        if not nulls_are_distinct:
            options["postgresql_nulls_not_distinct"] = True
        index = {
            "name": name,
            "unique": is_unique,
            "column_names": [column for column, _ in parts],
            "dialect_options": options,
        }
        if None in index["column_names"]:
            index["expressions"] = [column or expression for column, expression in parts]
        indexes.append(index)
    return indexes


class Reflection(DefaultDialect):
    def _get_default_schema_name(self, connection: Connection) -> str:
        return str(connection.exec_driver_sql("SELECT current_schema").scalar())

    def get_schema_names(self, connection: Connection, **kw: Any) -> list[str]:
        sql = """SELECT schema_name FROM information_schema.schemata
                 WHERE schema_name NOT IN ('information_schema', 'pg_catalog') ORDER BY 1"""
        return list(connection.exec_driver_sql(sql).scalars())

    def get_table_names(
        self, connection: Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return _names(connection, schema, is_view=False)

    def get_view_names(
        self, connection: Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return _names(connection, schema, is_view=True)

    def get_temp_table_names(
        self, connection: Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return _names(connection, "pg_temp", is_view=False)

    def get_temp_view_names(
        self, connection: Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return _names(connection, "pg_temp", is_view=True)

    def has_schema(self, connection: Connection, schema_name: str, **kw: Any) -> bool:
        return schema_name.lower() in map(str.lower, self.get_schema_names(connection))

    def get_table_comment(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        sql = f"SELECT comment FROM system.comments t WHERE {_IS_TABLE} AND column_name IS NULL"
        rows = _about(connection, sql, table_name, schema)
        return {"text": rows[0][0] if rows else None}

    def has_table(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        sql = f"SELECT 1 FROM information_schema.tables t WHERE {_IS_TABLE}"
        return bool(_about(connection, sql, table_name, schema))

    def get_view_definition(
        self, connection: Connection, view_name: str, schema: str | None = None, **kw: Any
    ) -> str:
        sql = f"SELECT view_definition FROM information_schema.views t WHERE {_IS_TABLE}"
        if not (rows := _about(connection, sql, view_name, schema)):
            raise NoSuchTableError(view_name)
        return str(rows[0][0])

    def get_columns(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[Any]:
        if not (rows := _about(connection, _COLUMNS, table_name, schema)):
            raise NoSuchTableError(table_name)
        return [
            {
                "name": name,
                "type": column_type(*type_facts),
                "nullable": is_nullable == "YES",
                "default": None,
                "autoincrement": False,
                "comment": comment,
            }
            for name, is_nullable, comment, *type_facts in rows
        ]

    def get_pk_constraint(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        rows = _about(connection, PRIMARY_KEY, table_name, schema)
        return {
            "name": rows[0][0] if rows else None,
            "constrained_columns": [column for _, column in rows],
        }

    def get_foreign_keys(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[Any]:
        keys = []
        rows = _about(connection, _FOREIGN_KEYS, table_name, schema)
        for key, group in groupby(rows, lambda row: row[:4]):
            name, referred_schema, referred_table, is_visible = key
            *_, columns, referred_columns = zip(*group, strict=True)
            keys.append(
                {
                    "name": name,
                    "constrained_columns": list(columns),
                    "referred_schema": _as_reflected(referred_schema, is_visible, schema),
                    "referred_table": referred_table,
                    "referred_columns": list(referred_columns),
                }
            )
        return keys

    def get_check_constraints(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[Any]:
        rows = _about(connection, _CHECKS, table_name, schema)
        return [{"name": name, "sqltext": clause} for name, clause in rows]

    def get_unique_constraints(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[Any]:
        return [
            {part: index[part] for part in ("name", "column_names", "dialect_options")}
            for index in _indexes(connection, table_name, schema, "is_constraint")
        ]

    def get_indexes(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[Any]:
        return _indexes(connection, table_name, schema, "NOT is_constraint")
