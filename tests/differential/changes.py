"""Random loads, updates and deletes. PostgreSQL does in plain SQL what Orrery does by its rules."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from random import Random

import psycopg

from differential.alterations import Alterations
from differential.dialect import either, for_orrery, for_postgres
from differential.expressions import Expressions, columns_of
from differential.pair import Pair
from differential.star import Column, Key, Table, names, random_column
from differential.values import COLUMN_TYPES, quoted
from harness.answers import Rows

# Stands for the time of a commit: later than every time in the data.
FIRST_COMMIT_YEAR = 2100


@dataclass
class Changes:
    random: Random
    pair: Pair

    def __post_init__(self) -> None:
        self._numbers = count()

    def any_change(self, table: Table) -> None:
        changes = [self.load, self.load, self.insert, self.delete, self.update, self.compact]
        changes += [Alterations(self.random, self.pair).any_alteration] * 2
        if table.time_key:
            changes += [self.load_snapshot] * 2
        else:
            changes += [self.add_column]
        if not table.key and not table.parent:
            changes += [self.replace]
        # PostgreSQL goes first, so a predicate that fails there has changed nothing in Orrery.
        with suppress(psycopg.DataError):
            self.random.choice(changes)(table)

    def load(self, table: Table, *options: str) -> None:
        most = table.rows_per_load
        rows = self._rows(table, self.random.choice([most, most, self.random.randint(1, most)]))
        self._stage(table, rows)
        stored = for_postgres(table.stored_name)
        stated = ", from_snapshot = false" if table.time_key else ""
        self.pair.postgres.execute(
            f"INSERT INTO {stored} SELECT * FROM staged {self._on_conflict(table)}{stated}"
        )
        self.pair.load(table.name, [column.name for column in table.columns], rows, *options)

    def replace(self, table: Table) -> None:
        predicate = self._predicate(table)
        self.pair.postgres.execute(f"DELETE FROM {table.name} WHERE {for_postgres(predicate)}")
        self.load(table, "--replace-where", for_orrery(predicate))

    def load_snapshot(self, table: Table) -> None:
        """Some rows repeat the version in effect, and so must add none."""
        assert table.time_key
        time, stored = table.time_key.name, for_postgres(table.stored_name)
        as_of = self.random.choice(table.time_key.samples)
        columns = [column for column in table.columns if column is not table.time_key]
        in_effect = (
            f"SELECT {names(columns)} FROM {table.name}_history "
            f"WHERE valid_from <= '{as_of}' AND valid_to > '{as_of}'"
        )
        as_text = ", ".join(f"{column.name}::text" for column in columns)
        same = self.pair.postgres.execute(f"SELECT {as_text} FROM ({in_effect}) v ORDER BY 1")
        fresh = self._rows(table, table.rows_per_load // 2, columns)
        rows = list({str(row[0]): row for row in [*same, *fresh]}.values())
        self._stage(table, rows, columns)
        self.pair.postgres.execute(
            f"INSERT INTO {stored} ({names(columns)}, {time}, from_snapshot) "
            f"SELECT {names(columns)}, '{as_of}', true FROM staged {self._on_conflict(table)}"
        )
        self.pair.load(table.name, [c.name for c in columns], rows, "--as-of", str(as_of))

    def insert(self, table: Table) -> None:
        if table.time_key or not (rows := self._rows(table, self.random.randint(1, 3))):
            return
        values = ", ".join(f"({', '.join(map(quoted, row))})" for row in rows)
        conflict = self.random.choice([self._on_conflict(table), "ON CONFLICT DO NOTHING"])
        self.pair.execute(f"INSERT INTO {table.name} VALUES {values} {conflict * bool(table.key)}")

    def delete(self, table: Table) -> None:
        predicate = f"{self._predicate(table)} AND {self._predicate(table)}"
        if table.time_key and table.time_key.comparable and self.random.random() < 0.5:
            time, start = table.time_key.name, self.random.choice(table.time_key.samples)
            first_gone = (
                f"SELECT min({time}) FROM {table.name}_history h "
                f"WHERE h.id = {table.name}_versions.id AND {time} >= '{start}'"
            )
            predicate = f"{time} >= " + either(f"'{start}'", f"({first_gone})")
        elif table.time_key:
            predicate = f"id IN (SELECT id FROM {table.name} WHERE {predicate})"
        self.pair.execute(f"DELETE FROM {table.stored_name} WHERE {predicate}")

    def update(self, table: Table) -> None:
        fixed = [*table.stored_key, *(table.parent.columns if table.parent else [])]
        column = self.random.choice([column for column in table.columns if column not in fixed])
        value, predicate = quoted(self._value(column)), self._predicate(table)
        if not table.time_key:
            self.pair.execute(f"UPDATE {table.name} SET {column.name} = {value} WHERE {predicate}")
            return
        # Two updates on one day would share a version.
        if table.time_key.type == "date":
            return
        table.time_key.comparable = False
        predicate = f"{self._predicate(table)} AND {column.name} IS DISTINCT FROM {value}"
        now = f"'{FIRST_COMMIT_YEAR + next(self._numbers)}-01-01'"
        replaced = {column.name: value, table.time_key.name: now}
        row = ", ".join(replaced.get(each.name, each.name) for each in table.columns)
        update = f"UPDATE {table.name} SET {column.name} = {value}"
        insert = f"INSERT INTO {table.name}_versions SELECT {row} FROM {table.name}"
        self.pair.execute(f"{either(update, insert)} WHERE {predicate}")

    def add_column(self, table: Table) -> None:
        sql_type = self.random.choice(list(COLUMN_TYPES))
        column = random_column(self.random, f"added{next(self._numbers)}", sql_type)
        self.pair.execute(f"ALTER TABLE {table.name} ADD COLUMN {column.definition}")
        table.columns.append(column)

    def compact(self, table: Table) -> None:
        self.pair.compact(table.name)

    def _predicate(self, table: Table) -> str:
        return Expressions(self.random, columns_of(table, table.name)).predicate(0)

    def _value(self, column: Column) -> object:
        is_null = self.random.random() < column.null_share
        return None if is_null else self.random.choice(column.samples)

    def _rows(self, table: Table, row_count: int, columns: list[Column] | None = None) -> Rows:
        keys: list[Key] = [()] * row_count
        key_columns = table.key
        if table.key:
            chosen = set(
                self.random.sample(table.possible_keys, min(row_count, table.rows_per_load))
            )
            keys = [key for key in table.possible_keys if key in chosen]
        elif table.parent:
            key_columns, parent = table.parent.columns, table.parent.target
            sql = f"SELECT {names(parent.key)} FROM {parent.name} ORDER BY {names(parent.key)}"
            parents = self.pair.postgres.execute(sql).fetchall()
            keys = self.random.choices(parents, k=row_count) if parents else []
        rows = []
        for key in keys:
            given = {column.name: value for column, value in zip(key_columns, key, strict=True)}
            rows.append([given.get(c.name, self._value(c)) for c in columns or table.columns])
        return rows

    def _stage(self, table: Table, rows: Rows, columns: list[Column] | None = None) -> None:
        self.pair.postgres.execute(
            "DROP TABLE IF EXISTS staged; "
            f"CREATE TEMP TABLE staged AS TABLE {for_postgres(table.stored_name)} WITH NO DATA"
        )
        sql = f"COPY staged ({names(columns or table.columns)}) FROM STDIN"
        with self.pair.postgres.cursor().copy(sql) as copy:
            for row in rows:
                copy.write_row([None if value is None else str(value) for value in row])

    @staticmethod
    def _on_conflict(table: Table) -> str:
        if not table.key:
            return ""
        others = [column.name for column in table.columns if column not in table.stored_key]
        assignments = ", ".join(f"{name} = excluded.{name}" for name in others)
        return f"ON CONFLICT ({names(table.stored_key)}) DO UPDATE SET {assignments}"
