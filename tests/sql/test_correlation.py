"""Random nests of correlated subqueries, which Orrery turns into joins, against PostgreSQL."""

from itertools import count
from random import Random

import psycopg
import pytest

from harness.answers import unordered_difference

QUERIES_PER_SEED = 100


class Builder:
    """Every table, stored or derived, has the integer columns a and b. `seen` lists aliases."""

    def __init__(self, random):
        self.random = random
        self.numbers = count()

    def pick(self, *makers):
        return self.random.choice(makers)()

    def column(self, seen):
        return f"{self.random.choice(seen + seen[-1:])}.{self.random.choice('ab')}"

    def value(self, seen, depth):
        if depth and self.random.random() < 0.3:
            return self.scalar(seen, depth - 1)
        column = self.column(seen)
        other = self.column(seen)
        return self.random.choice([column] * 4 + [f"{column} + {other}", f"coalesce({column}, 1)"])

    def aggregate(self, seen, depth):
        own = self.column(seen[-1:])
        argument = self.random.choice([own, f"{own} + {self.value(seen, depth)}"])
        return self.random.choice(["count(*)", f"count({argument})", f"max({argument})"])

    def scalar(self, seen, depth):
        rows, inner = self.rows(seen, depth)
        return self.pick(
            lambda: f"(SELECT {self.aggregate(inner, depth)} {rows})",
            lambda: f"(SELECT {self.aggregate(inner, depth)} {rows} HAVING count(*) <> 1)",
            lambda: f"(SELECT {self.value(inner, depth)} {rows} ORDER BY 1 LIMIT 1)",
        )

    def condition(self, seen, depth):
        random = self.random
        operator = random.choice(["=", "=", "=", "<", ">=", "<>"])
        if random.random() < 0.2:
            both = (self.condition(seen, depth), self.condition(seen, 0))
            return f"({random.choice([' AND ', ' OR ']).join(both)})"
        if not depth or random.random() < 0.5:
            return f"{self.column(seen[-1:])} {operator} {self.value(seen, depth)}"
        query = self.query(seen, depth - 1)
        test = self.pick(
            lambda: f"EXISTS ({query})",
            lambda: f"({self.column(seen)}, {self.column(seen)}) IN ({query})",
            lambda: (
                f"{self.column(seen)} {operator} {random.choice(['ANY', 'ALL'])} "
                f"(SELECT a FROM ({query}) q)"
            ),
        )
        return random.choice([test, f"NOT {test}"])

    def table(self, seen, depth):
        alias = f"t{next(self.numbers)}"
        if depth and self.random.random() < 0.3:
            return f"LATERAL ({self.query(seen, depth - 1)}) {alias} (a, b)", alias
        return f"{self.random.choice(['r', 's'])} {alias}", alias

    def rows(self, seen, depth):
        sql, alias = self.table(seen, depth)
        seen = [*seen, alias]
        if self.random.random() < 0.25:
            other, alias = self.table(seen, depth)
            seen.append(alias)
            kind = self.random.choice(["JOIN", "LEFT JOIN"])
            sql += f" {kind} {other} ON {self.condition(seen, depth if kind == 'JOIN' else 0)}"
        if self.random.random() < 0.8:
            sql += f" WHERE {self.condition(seen, depth)}"
        return f"FROM {sql}", seen

    def query(self, seen, depth):
        rows, inner = self.rows(seen, depth)
        own = self.column(inner[-1:])
        plain = f"{self.value(inner, depth)} AS a, {self.value(inner, 0)} AS b {rows}"
        combine = self.random.choice(["UNION", "UNION ALL", "INTERSECT", "EXCEPT ALL"])
        return self.pick(
            lambda: f"SELECT {plain}",
            lambda: f"SELECT {plain}",
            lambda: f"SELECT DISTINCT {plain}",
            lambda: f"SELECT {plain} ORDER BY 1, 2 LIMIT 2 OFFSET {self.random.randint(0, 1)}",
            lambda: f"SELECT {own} AS a, {self.aggregate(inner, depth)} AS b {rows} GROUP BY 1",
            lambda: f"SELECT {self.aggregate(inner, depth)} AS a, min({own}) AS b {rows}",
            lambda: f"SELECT {own} AS a, rank() OVER (ORDER BY {self.value(inner, 0)}) AS b {rows}",
            lambda: f"SELECT {plain} {combine} ({self.query(seen, 0)})",
        )


def tables(random):
    def cell():
        return random.choice(["0", "1", "1", "2", "3", "NULL"])

    return "".join(
        f"CREATE TEMP TABLE {name} (a integer, b integer); INSERT INTO {name} VALUES "
        f"{', '.join(f'({cell()}, {cell()})' for _ in range(6))};"
        for name in "rs"
    )


@pytest.mark.parametrize("seed", range(4))
def test_answers_agree_with_postgresql(daemon, postgres, seed):
    random = Random(seed)
    setup = tables(random)
    daemon.execute(setup.replace("TEMP ", ""))
    failures = []
    with psycopg.connect(postgres, autocommit=True) as reference:
        reference.execute(setup)
        for _ in range(QUERIES_PER_SEED):
            sql = Builder(random).query([], depth=random.choice([1, 2, 2, 3]))
            expected = reference.execute(sql).fetchall()
            if difference := unordered_difference(expected, daemon.query(sql)):
                failures.append(f"{setup}\n{sql}\n{difference}")
    assert not failures, min(failures, key=len)
