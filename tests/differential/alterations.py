"""Random changes of definition. Each leaves a table that the other changes can go on with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

import psycopg
import pytest

from differential.dialect import either
from differential.pair import Pair, Query
from differential.star import WIDENED, Column, Table, names
from differential.values import quoted
from harness.daemon import CommandError


@dataclass
class Alterations:
    random: Random
    pair: Pair

    def any_alteration(self, table: Table) -> None:
        alterations = [self.widen, self.convert, self.relink, self.resort, self.rename]
        if not table.time_key:
            alterations += [self.forbid_nulls, self.change_defaults, self.copy]
        self.random.choice(alterations)(table)

    def widen(self, table: Table) -> None:
        """Keys too, and without their other side."""
        linked = [*table.key, *(column for link in table.links for column in link.columns)]
        integers = [column for column in table.columns if column.type in ("smallint", "integer")]
        dates = [c for c in table.columns if c.type == "date" and c not in linked]
        if integers or dates:
            column = self.random.choice(integers + dates)
            self._retype(table, column, "timestamp" if column in dates else "bigint")

    def convert(self, table: Table) -> None:
        integers = [c for c in table.attributes[2:] if c.type in ("smallint", "integer", "bigint")]
        if integers:
            column = self.random.choice(integers)
            self._retype(table, column, "text", f"USING 'n' || {column.name}")
            column.samples = [f"n{value}" for value in column.samples]
        elif not table.time_key:
            column = table.attributes[0]
            self._retype(table, column, column.type, f"USING {column.name} / 2")

    def _retype(self, table: Table, column: Column, sql_type: str, using: str = "") -> None:
        written = either(sql_type, WIDENED.get(sql_type, sql_type))
        with self._without_views(table):
            self.pair.execute(
                f"ALTER TABLE {table.stored_name} ALTER {column.name} TYPE {written} {using}"
            )
        column.type = sql_type

    @contextmanager
    def _without_views(self, table: Table) -> Iterator[None]:
        if table.time_key:
            self.pair.postgres.execute(f"DROP VIEW {table.name}_history CASCADE")
        yield
        if table.time_key:
            self.pair.postgres.execute(table.views)

    def relink(self, table: Table) -> None:
        link = self.random.choice([link for link in table.links if link.declared])
        name = "_".join([table.name, *(column.name for column in link.columns), "fkey"])
        own = names([*link.columns, link.time] if link.time else link.columns)
        options = f", SET (parent = '{link.target.name}')" if link is table.parent else ""
        self._in_orrery(f"ALTER TABLE {table.name} DROP CONSTRAINT {name}")
        self._compare(f"SELECT {names(link.columns)} FROM {table.name}")
        key = f"FOREIGN KEY ({own}) REFERENCES {link.target.name}"
        self._in_orrery(f"ALTER TABLE {table.name} ADD {key}{options}")

    def resort(self, table: Table) -> None:
        """A table with a key also moves between memory and disk."""
        if table.parent or table.time_key:
            return
        is_parent = table.name == "sale"
        others = [column for column in table.attributes if self.random.random() < 0.2]
        table.sort_key = [*table.key, *others] if is_parent else others
        option = (
            f"SET (sort_key = '{names(table.sort_key)}')" if table.sort_key else "RESET (sort_key)"
        )
        self._in_orrery(f"ALTER TABLE {table.name} {option}")

    def rename(self, table: Table) -> None:
        first, second = (column.name for column in self.random.sample(table.attributes, 2))
        steps = [(first, "spare"), (second, first), ("spare", second)]
        swap = "; ".join(f"ALTER TABLE moved RENAME {old} TO {new}" for old, new in steps)
        self.pair.execute(
            f"CREATE VIEW seen AS SELECT {first}, count({second}) n FROM {table.name} GROUP BY 1;"
            f"ALTER TABLE {table.name} RENAME TO moved; {swap}; ALTER VIEW seen RENAME n TO filled"
        )
        self._compare(f"SELECT {first}, filled FROM seen")
        self.pair.execute(f"{swap}; ALTER TABLE moved RENAME TO {table.name}; DROP VIEW seen")

    def forbid_nulls(self, table: Table) -> None:
        alter = f"ALTER TABLE {table.name} ALTER {self.random.choice(table.attributes).name}"
        try:
            self.pair.execute(f"{alter} SET NOT NULL; {alter} DROP NOT NULL")
        except psycopg.errors.NotNullViolation:
            with pytest.raises(CommandError, match="not-null"):
                self.pair.daemon.execute(f"{alter} SET NOT NULL")

    def change_defaults(self, table: Table) -> None:
        model = self.random.choice(table.attributes[:2])
        column = Column(f"filled{len(table.columns)}", model.type, model.samples, 0.1)
        old, new = map(quoted, self.random.choices(column.samples, k=2))
        change = self.random.choice([f"SET DEFAULT {new}", "DROP DEFAULT"])
        self.pair.execute(
            f"ALTER TABLE {table.name} ADD {column.definition} DEFAULT {old};"
            f"ALTER TABLE {table.name} ALTER {column.name} {change}"
        )
        table.columns.append(column)
        self._compare(f"SELECT {column.name}, count(*) FROM {table.name} GROUP BY 1")

    def copy(self, table: Table) -> None:
        like = f"CREATE TABLE twin (LIKE {table.name} INCLUDING ALL);"
        like += f"INSERT INTO twin TABLE {table.name}"
        into = f"SELECT * INTO twin FROM {table.name}"
        if table.key:
            into += f"; ALTER TABLE twin ADD PRIMARY KEY ({names(table.key)})"
        self.pair.execute(self.random.choice([like, into]))
        self._compare(f"SELECT {names([*table.key, *table.attributes])} FROM twin")
        self.pair.execute("DROP TABLE twin")

    def _in_orrery(self, sql: str) -> None:
        self.pair.execute(either(sql, "SELECT 1"))

    def _compare(self, sql: str) -> None:
        self.pair.compare([Query(sql)])
