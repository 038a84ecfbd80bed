"""Random FROM clauses: a walk along a star's links, in every way that a join can be written."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from differential.dialect import either, only_postgres
from differential.expressions import Expressions, Term, columns_of
from differential.star import Column, Link, Table, names

JOINS = ["JOIN"] * 6 + ["LEFT JOIN"] * 6 + ["RIGHT JOIN", "FULL JOIN"]


@dataclass(frozen=True)
class Use:
    table: Table
    alias: str


def equality(left: str, these: list[Column], right: str, those: list[Column]) -> str:
    pairs = zip(these, those, strict=True)
    return " AND ".join(f"{left}.{a.name} = {right}.{b.name}" for a, b in pairs)


def referrers(star: list[Table], target: Table) -> list[tuple[Table, Link]]:
    links = [(table, link) for table in star for link in table.links]
    return [(table, link) for table, link in links if link.target is target and not link.time]


class Source:
    def __init__(self, random: Random, star: list[Table], numbers: Iterator[int], joins: int):
        self.random = random
        self.star = star
        self.numbers = numbers
        (first,) = random.choices(star, [1 + 3 * len(table.links) for table in star])
        self.uses = [self._use(first)]
        self.sql = f"{self._through_a_step(first)} {self.uses[0].alias}"
        self.columns = columns_of(first, self.uses[0].alias)
        self.conditions: list[str] = []
        """What WHERE must hold for joins written with commas."""
        self._commas = random.random() < 0.15
        self._multiplied = False
        for _ in range(joins):
            steps = [self._follow] * 8 + [self._go_back] * 2 + [self._join_siblings]
            steps += [self._join_on_anything, self._join_totals]
            steps += [] if self._commas else [self._follow_with_dots] * 2
            random.choice(steps)(random.choice(self.uses))

    def _through_a_step(self, table: Table) -> str:
        """Now and then the table's rows first pass a step, which its keys must survive."""
        rows = f"SELECT {names(table.columns)} FROM {table.name}"
        if table.time_key or self.random.random() < 0.85:
            return table.name
        return self.random.choice(
            [
                f"({rows} LIMIT 1000000000)",
                f"({rows} TABLESAMPLE {self.random.choice(['SYSTEM', 'BERNOULLI'])} (100))",
                f"(SELECT *, row_number() OVER () FROM {table.name})",
                f"({rows} UNION ALL {rows} WHERE false)",
                f"({rows} EXCEPT ALL {rows} WHERE false)",
            ]
        )

    def _use(self, table: Table) -> Use:
        return Use(table, f"t{next(self.numbers)}")

    def _follow(self, start: Use) -> None:
        if not start.table.links:
            return
        link = self.random.choice(start.table.links)
        use = self._use(link.target)
        name, on = use.table.name, equality(start.alias, link.columns, use.alias, use.table.key)
        if not link.time:
            self._join(use, name, on)
            return
        in_effect = _in_effect(f"{start.alias}.{link.time.name}", use.alias)
        as_of = (either(name, f"{name}_history"), on + only_postgres(in_effect))
        forms = [as_of] * 4 + [(f"{name}_history", on + in_effect), (f"{name}_current", on)]
        self._join(use, *self.random.choice(forms), joins=["JOIN", "LEFT JOIN"])

    def _follow_with_dots(self, start: Use) -> None:
        path, here = start.alias, start
        for _ in range(self.random.randint(1, 3)):
            links = [link for link in here.table.links if link.declared and len(link.columns) == 1]
            if not links:
                return
            link = self.random.choice(links)
            use = self._use(link.target)
            name, on = use.table.name, equality(here.alias, link.columns, use.alias, use.table.key)
            if link.time:
                name += "_history"
                on += _in_effect(f"{here.alias}.{link.time.name}", use.alias)
            self.sql += only_postgres(f" LEFT JOIN {name} {use.alias} ON {on}")
            path, here = f"{path}.{link.columns[0].name}", use
            self.columns += columns_of(use.table, either(path, use.alias))

    def _go_back(self, start: Use) -> None:
        if (choices := referrers(self.star, start.table)) and self._may_multiply():
            table, link = self.random.choice(choices)
            use = self._use(table)
            on = equality(start.alias, start.table.key, use.alias, link.columns)
            self._join(use, table.name, on)

    def _join_siblings(self, start: Use) -> None:
        """Many to many, on a key that both tables hold."""
        links = [link for link in start.table.links if link.target.name == "sale"]
        if links and self._may_multiply():
            table, other = self.random.choice(referrers(self.star, links[0].target))
            use = self._use(table)
            on = equality(start.alias, links[0].columns, use.alias, other.columns)
            self._join(use, table.name, on, joins=["JOIN", "LEFT JOIN", "FULL JOIN"])

    def _join_on_anything(self, start: Use) -> None:
        if self._may_multiply():
            use = self._use(self.star[0])
            left = self.random.choice(columns_of(start.table, start.alias))
            right = Expressions(self.random, columns_of(use.table, use.alias)).of(left.kind, 0)
            operator = self.random.choice(["=", "=", "=", "<", "IS NOT DISTINCT FROM"])
            self._join(use, use.table.name, f"{left.sql} {operator} {right.sql}")

    def _join_totals(self, start: Use) -> None:
        if not (choices := referrers(self.star, start.table)):
            return
        table, link = self.random.choice(choices)
        inner, alias = self._use(table).alias, self._use(table).alias
        total = Expressions(self.random, columns_of(table, inner)).aggregate(0)
        key = ", ".join(f"{inner}.{column.name}" for column in link.columns)
        totals = f"(SELECT {key}, {total.sql} AS total FROM {table.name} {inner} GROUP BY {key})"
        on = equality(start.alias, start.table.key, alias, link.columns)
        self._append(f"{totals} {alias}", on, JOINS)
        self.columns += [Term(f"{alias}.total", total.kind)] * 3

    def _may_multiply(self) -> bool:
        """Only one join may repeat rows, which keeps results small."""
        allowed, self._multiplied = not self._multiplied, True
        return allowed

    def _join(self, use: Use, name: str, on: str, joins: list[str] = JOINS) -> None:
        columns = columns_of(use.table, use.alias)
        self.uses.append(use)
        self.columns += columns
        if self.random.random() < 0.2:
            readable = self.random.choice([columns, columns, self.columns])
            on += f" AND {Expressions(self.random, readable).predicate(0)}"
        self._append(f"{name} {use.alias}", on, joins)

    def _append(self, item: str, on: str, joins: list[str]) -> None:
        if self._commas:
            self.sql += f", {item}"
            self.conditions.append(on)
        else:
            self.sql += f" {self.random.choice(joins)} {item} ON {on}"


def _in_effect(time: str, version: str) -> str:
    return f" AND {time} >= {version}.valid_from AND {time} < {version}.valid_to"
