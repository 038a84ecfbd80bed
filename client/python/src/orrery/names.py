"""Finds the table that a name outside SQL means, by the rule that the server has for loads."""

from typing import Any

_FIND = """
    SELECT table_schema, table_name FROM (
      SELECT 1 AS rank, table_schema, table_name FROM system.visible_tables
      WHERE $1 = '' AND lower(table_name) = lower($2)
      UNION ALL
      SELECT 2, table_schema, table_name FROM information_schema.tables
      WHERE CASE $1 WHEN '' THEN lower(table_schema || '.' || table_name) = lower($2)
            ELSE lower(table_schema) = lower($1) AND lower(table_name) = lower($2) END
    ) ORDER BY rank LIMIT 1"""


def find_table(cursor: Any, name: str, schema: str | None = None) -> tuple[str, str] | None:
    """Its schema and name. A table whose own name holds the dot comes before `schema.name`."""
    rows = cursor.execute(_FIND, [schema or "", name]).fetchall()
    return rows[0] if rows else None


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
