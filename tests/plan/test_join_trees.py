"""Random nests of joins, subqueries and aggregates, answered by both Orrery and PostgreSQL.

Every relation has the integer columns k, a and b, so that any step fits on any other.
"""

import os
from itertools import count
from random import Random

import psycopg
import pytest

from differential.dialect import only_orrery
from differential.pair import Pair, Query

SEEDS = int(os.environ.get("ORRERY_JOIN_TREE_SEEDS", "2"))
COLUMNS = ["k", "a", "b"]
TABLES = {
    "resident": ("PRIMARY KEY", ""),
    "resident_too": ("PRIMARY KEY", ""),
    "keyed": ("PRIMARY KEY", "WITH (sort_key = 'k')"),
    "sorted": ("", "WITH (sort_key = 'k')"),
    "sorted_twice": ("", "WITH (sort_key = 'k, a')"),
    "unsorted": ("", ""),
}
JOINS = ["JOIN"] * 3 + ["LEFT JOIN"] * 3 + ["RIGHT JOIN", "FULL JOIN"]


class Trees:
    def __init__(self, random):
        self.random = random
        self.numbers = count()

    def fill(self, form, aliases):
        """Puts a column for each @, and a small number for each #."""
        choose = self.random.choice
        parts = {
            "@": lambda: f"{choose(aliases)}.{choose(COLUMNS)}",
            "#": lambda: str(choose(range(7))),
        }
        return "".join(parts[letter]() if letter in parts else letter for letter in form)

    def value(self, aliases):
        computed = ["@ + 1", "coalesce(@, #)", "# + 0", "CASE WHEN @ > # THEN @ ELSE @ END"]
        return self.fill(self.random.choice(["@"] * 8 + computed), aliases)

    def test(self, aliases):
        forms = ["@ > #", "@ <> #", "@ <= @", "@ IS NULL", "@ IS NOT NULL", "@ IN (#, #, #)"]
        forms += ["coalesce(@, #) < #", "(@ = # AND @ > # OR @ < # AND @ <> #)", "abs(@) >= #"]
        return self.fill(self.random.choice(forms), aliases)

    def subquery_test(self, outer, depth):
        source, inner = self.source(depth)
        value, mine = self.value(inner), self.fill("@", outer)
        where = self.random.choice(["true", self.test(inner), self.link(outer, inner)])
        rows = f"FROM {source} WHERE {where}"
        negation = self.random.choice(["", "NOT "])
        test = self.random.choice(
            [
                f"{negation}EXISTS (SELECT 1 {rows})",
                f"{negation}EXISTS (SELECT 1 {rows} AND {value} <> {mine})",
                f"{mine} {negation}IN (SELECT {value} {rows})",
                f"{mine} <= (SELECT max({value}) {rows})",
                f"{mine} > (SELECT count({value}) {rows})",
            ]
        )
        return f"({test} OR {self.test(outer)})" if self.random.random() < 0.3 else test

    def link(self, left, right):
        choose = self.random.choice
        sides = [f"{choose(aliases)}.{choose('kkkab')}" for aliases in (left, right)]
        return " = ".join(sides)

    def source(self, depth):
        """A FROM item and its aliases."""
        chance = self.random.random()
        if depth > 0 and chance < 0.55:
            (left, these), (right, those) = self.source(depth - 1), self.source(depth - 1)
            on = self.link(these, those)
            if self.random.random() < 0.3:
                more = [self.link(these, those), self.test(these + those), self.test(those)]
                on += f" AND {self.random.choice(more)}"
            return f"({left} {self.random.choice(JOINS)} {right} ON {on})", these + those
        alias = f"t{next(self.numbers)}"
        if depth > 0 and chance < 0.8:
            return f"({self.select(depth - 1)}) {alias} (k, a, b)", [alias]
        return f"{self.random.choice(list(TABLES))} {alias}", [alias]

    def select(self, depth):
        source, aliases = self.source(depth)
        tests = [self.test(aliases) for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        if depth > 0 and self.random.random() < 0.3:
            tests.append(self.subquery_test(aliases, depth - 1))
        rows = f"FROM {source} WHERE {' AND '.join(tests) or 'true'}"
        k, a, b = (self.value(aliases) for _ in COLUMNS)
        listing = f"SELECT {k}, {a}, {b} {rows}"
        operation = self.random.choice(["UNION ALL", "UNION", "EXCEPT ALL", "INTERSECT"])
        forms = [listing] * 6 + [
            f"SELECT {k}, count({a}), min({b}) {rows} GROUP BY 1",
            f"SELECT {k}, {a}, count(*) {rows} GROUP BY 1, 2",
            f"SELECT {k}, max({a}), count(*) {rows} GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 3",
            f"SELECT max({k}), count({a}), min({b}) {rows}",
            f"SELECT DISTINCT {k}, {a}, {b} {rows}",
            f"SELECT {k}, {a}, count({b}) OVER (PARTITION BY {k}) {rows}",
            f"{listing} ORDER BY 1, 2, 3 LIMIT 5",
            f"{listing} {operation} SELECT k, b, a FROM sorted",
        ]
        return self.random.choice(forms)


def create_tables(pair, random):
    def value():
        return "NULL" if random.random() < 0.15 else random.randrange(8)

    for name, (key, options) in TABLES.items():
        columns = f"k integer {key}, a integer, b bigint"
        pair.execute(f"CREATE TABLE {name} ({columns}) {only_orrery(options)}")
        keys = random.sample(range(8), 6) if key else [value() for _ in range(14)]
        for part in (keys[:2], keys[2:]):
            rows = ", ".join(f"({k}, {value()}, {value()})" for k in part)
            pair.execute(f"INSERT INTO {name} VALUES {rows}")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_join_trees_agree_with_postgres(start_daemon, postgres, seed):
    random = Random(seed)
    with psycopg.connect(postgres) as connection:
        pair = Pair(start_daemon("--block-rows", str(1 + seed % 4)), connection)
        create_tables(pair, random)
        pair.compare([Query(Trees(random).select(random.randint(1, 3))) for _ in range(400)])
    assert pair.compared > 300
    shortest = sorted(pair.mismatches, key=lambda mismatch: len(mismatch.sql))
    assert not shortest, "\n".join(map(str, shortest[:3]))
