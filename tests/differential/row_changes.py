"""Random MERGE, RETURNING and ON CONFLICT under random constraints. Both engines must refuse the
same statements, return the same rows, and keep the same rows."""

from dataclasses import dataclass
from itertools import count
from random import Random

import psycopg

from differential.dialect import either, for_orrery, for_postgres, only_orrery
from differential.pair import Pair, Query
from differential.values import COLUMN_TYPES, literal, random_value
from harness.answers import unordered_difference
from harness.daemon import CommandError

OPTIONS = {
    "dimension": "",
    "versioned": " WITH (time_key = 'since')",
    "keyed": " WITH (sort_key = 'id')",
    "facts": " WITH (sort_key = 'a')",
    "attached": " WITH (parent = 'header')",
}
COLUMNS = ["id", "a", "b", "word", "n"]
NAMES = ", ".join(COLUMNS)
# None of them is broken by a NULL or by a small n.
CHECKS = [
    "n < 90",
    "n IS NULL OR n BETWEEN 0 AND 95",
    "n < 60 OR a IS NULL",
    "length(word) + n < 99",
]
STATEMENTS_BETWEEN_COMPARISONS = 6


@dataclass(frozen=True)
class Rule:
    name: str
    add: str
    drop: str
    conflict_target: str = ""


class Trial:
    def __init__(self, pair: Pair, seed: int, kind: str) -> None:
        self.pair, self.random, self.kind = pair, Random(f"{seed} {kind}"), kind
        self.has_key = kind in ("dimension", "versioned", "keyed")
        self.rules: list[Rule] = []
        self.outcomes = {"kept": 0, "refused": 0}
        self._numbers = count()
        self._b_type = self.random.choice(list(COLUMN_TYPES))
        b_kind = COLUMN_TYPES[self._b_type]
        self._b_values = [literal(random_value(self.random, b_kind), b_kind) for _ in range(25)]

    def run(self, statement_count: int) -> None:
        self._create()
        makers = [self._insert] * 3 + [self._upsert, self._merge] * 4 + [self._update, self._load]
        makers += [self._delete, self._add_rule, self._drop_rule]
        for _ in range(self.random.randint(2, 4)):
            self._add_rule()
        for number in range(statement_count):
            self.random.choice(makers)()
            if number % STATEMENTS_BETWEEN_COMPARISONS == 0 or number == statement_count - 1:
                self.pair.compare([Query(f"SELECT {NAMES} FROM t")])
                assert not self.pair.mismatches, self.pair.mismatches[0].test_file

    def _create(self) -> None:
        self.pair.restart("--block-rows", str(self.random.choice([2, 5, 64])))
        key = {"attached": "REFERENCES header", "facts": ""}.get(self.kind, "NOT NULL")
        extra = only_orrery(", since timestamp" * (self.kind == "versioned"))
        self.pair.execute(
            f"CREATE TABLE header (id integer PRIMARY KEY){only_orrery(OPTIONS['keyed'])};"
            "INSERT INTO header SELECT generate_series(0, 99);"
            f"CREATE TABLE t (id integer {key}, a integer, b {self._b_type}, word text DEFAULT 'd',"
            f" n integer{extra}{', PRIMARY KEY (id)' * self.has_key})"
            + only_orrery(OPTIONS[self.kind])
        )

    def _both(self, sql: str, *, late_checks: bool = False) -> bool:
        """Whether it succeeded. With `late_checks`, PostgreSQL too checks keys only at the end."""
        expected = self._in_postgres(for_postgres(sql), late_checks)
        sql = for_orrery(sql)
        self.pair.records.append(f"statement {'error' if expected is None else 'ok'}\n{sql}")
        try:
            actual = self.pair.daemon.query(sql)
        except CommandError as error:
            self._expect_refusal(expected is None, error)
            return False
        assert expected is not None, f"{self.pair.transcript}PostgreSQL refused this."
        assert not (problem := unordered_difference(expected, actual)), (
            self.pair.transcript + problem
        )
        self.outcomes["kept"] += 1
        return True

    def _expect_refusal(self, is_due: bool, error: CommandError) -> None:
        is_breach = any(words in str(error) for words in ("Duplicate key", "breaks the", "twice"))
        assert is_due and is_breach, f"{self.pair.transcript}{error}"
        self.outcomes["refused"] += 1

    def _in_postgres(self, sql: str, late_checks: bool) -> list[tuple[object, ...]] | None:
        postgres = self.pair.postgres
        key = Rule("", "ALTER TABLE t ADD PRIMARY KEY (id)", "ALTER TABLE t DROP CONSTRAINT t_pkey")
        lifted = [*self.rules, *[key] * self.has_key] if late_checks else []
        try:
            with postgres.transaction():
                for rule in lifted:
                    postgres.execute(for_postgres(rule.drop))
                cursor = postgres.execute(sql)
                rows = cursor.fetchall() if cursor.description else []
                for rule in lifted:
                    postgres.execute(rule.add)
        except (psycopg.IntegrityError, psycopg.errors.CardinalityViolation):
            return None
        return rows

    def _add_rule(self) -> None:
        random, name = self.random, f"rule{next(self._numbers)}"
        key = ", ".join(random.sample(["a", "b", "word"], random.choice([1, 2, 2])))
        nulls = random.choice(["", "", " NULLS NOT DISTINCT"])
        add, drop = f"ALTER TABLE t ADD CONSTRAINT {name}", f"ALTER TABLE t DROP CONSTRAINT {name}"
        where = random.choice(["", " WHERE a > 20", " WHERE word <> 'w1' AND id % 2 = 0"])
        index_key = random.choice([key, "lower(word), a", "(a % 31)"])
        index = f"CREATE UNIQUE INDEX {name} ON t ({index_key}){nulls}{where}"
        target = random.choice([f"({key})", f"ON CONSTRAINT {name}"])
        rule = random.choice(
            [
                Rule(name, f"{add} CHECK ({random.choice(CHECKS)})", drop),
                Rule(name, f"{add} UNIQUE{nulls} ({key})", drop, target),
                Rule(name, index, f"DROP INDEX {name}", f"({index_key}){where}"),
            ]
        )
        if self._both(rule.add):
            self.rules.append(rule)

    def _drop_rule(self) -> None:
        if len(self.rules) > 2:
            self._both(self.rules.pop(self.random.randrange(len(self.rules))).drop)

    def _row(self, greatest_n: int = 99) -> list[str]:
        random = self.random
        values = [
            str(random.randrange(40)),
            random.choice(self._b_values),
            f"'{random.choice('wW')}{random.randrange(15)}'",
            str(random.randint(0, random.choice([9, 9, greatest_n]))),
        ]
        types = ["integer", self._b_type, "text", "integer"]
        return [str(random.randrange(40))] + [
            f"CAST({'NULL' if random.random() < 0.15 else value} AS {sql_type})"
            for value, sql_type in zip(values, types, strict=True)
        ]

    def _values(self, most_rows: int, greatest_n: int = 99) -> str:
        rows = [self._row(greatest_n) for _ in range(self.random.randint(1, most_rows))]
        return "VALUES " + ", ".join(f"({', '.join(row)})" for row in rows)

    def _returning(self, *more: str) -> str:
        items = ["id", "t.a", "b", "upper(word) AS shout", "n + 1", "7", *more]
        items += ["(SELECT count(*) FROM t u WHERE u.a <= t.a)"]
        everything = either(NAMES, "*") if self.kind == "versioned" else "t.*"
        chosen = ", ".join(self.random.sample(items, 3))
        return self.random.choice(["", f" RETURNING {everything}", f" RETURNING {chosen}"])

    def _filter(self) -> str:
        return f"t.id % {self.random.randint(3, 12)} = {self.random.randrange(3)}"

    def _insert(self) -> None:
        if self.random.random() < 0.5:
            self._both(f"INSERT INTO t ({NAMES}) {self._values(3)}{self._returning()}")
        else:
            rows = self._values(15, greatest_n=9)
            self._both(f"INSERT INTO t ({NAMES}) {rows} ON CONFLICT DO NOTHING{self._returning()}")

    def _upsert(self) -> None:
        targets = [rule.conflict_target for rule in self.rules if rule.conflict_target]
        targets += ["(id)", "ON CONSTRAINT t_pkey"] * self.has_key
        if not targets:
            return
        value = self.random.choice(["excluded.n", "t.n + excluded.n + 40", "DEFAULT"])
        where = self.random.choice(["", " WHERE t.id % 3 > 0"])
        action = self.random.choice(["NOTHING", *[f"UPDATE SET n = {value}{where}"] * 2])
        self._both(
            f"INSERT INTO t ({NAMES}) {self._values(3, greatest_n=9)} "
            f"ON CONFLICT {self.random.choice(targets)} DO {action}{self._returning()}"
        )

    def _update(self) -> None:
        change = self.random.choice(["a = t.a + 1", "n = t.n + 30", "a = t.n, n = t.a", "b = NULL"])
        if self.random.random() < 0.5:
            sql = f"UPDATE t SET {change} WHERE {self._filter()}{self._returning()}"
        else:
            sql = (
                f"UPDATE t SET {change} FROM (SELECT id AS k, -id AS m FROM header) h "
                f"WHERE h.k = t.id AND {self._filter()}{self._returning('h.m')}"
            )
        self._both(sql, late_checks=True)

    def _delete(self) -> None:
        self._both(f"DELETE FROM t WHERE {self._filter()}{self._returning()}")

    def _load(self) -> None:
        columns, random = ["id", "a", "word"], self.random
        rows = [[key, random.randrange(40), f"w{key}"] for key in random.sample(range(40), 2)]
        values = ", ".join(str(tuple(row)) for row in rows)
        sql = (
            f"MERGE INTO t USING (VALUES {values}) s (id, a, word) "
            f"ON t.id = s.id AND {self.has_key} "
            "WHEN MATCHED THEN UPDATE SET a = s.a, word = s.word "
            "WHEN NOT MATCHED THEN INSERT (id, a, word) VALUES (s.id, s.a, s.word)"
        )
        is_refused = self._in_postgres(sql, late_checks=True) is None
        try:
            self.pair.load("t", columns, rows)
        except CommandError as error:
            self._expect_refusal(is_refused, error)
        else:
            assert not is_refused, f"{self.pair.transcript}PostgreSQL refused this."

    def _merge(self) -> None:
        random, values = self.random, self._values(5)
        shifted = "id + 3 AS id, n AS a, b, word, a AS n"
        start, source = random.choice(
            [
                ("", f"({values}) s ({NAMES})"),
                (f"WITH s ({NAMES}) AS ({values}) ", "s"),
                ("", f"(SELECT {shifted} FROM t WHERE id % 9 = 0 AND id < 90) s"),
            ]
        )
        on = random.choice(["t.id = s.id"] * 3 + ["t.a = s.a", "t.id = s.id AND t.n < 7"])
        matched = ["UPDATE SET n = s.n", "UPDATE SET (a, word) = (s.a, DEFAULT), b = s.b", "DELETE"]
        matched += ["UPDATE SET n = (SELECT max(id) FROM header WHERE id < t.a)", "DO NOTHING"]
        unmatched = [f"INSERT ({NAMES}) VALUES (s.id, s.a, s.b, s.word, s.n)"] * 2
        unmatched += ["INSERT (n, id) VALUES (n + 1, id)", "INSERT VALUES (id, a)", "DO NOTHING"]
        tests = ["s.n < 5", "s.a % 2 = 0", "s.a IN (SELECT id * 2 FROM header)"]
        clauses = [
            *self._clauses("MATCHED", matched, [*tests, "t.a > s.a", "t.b IS NULL"]),
            *self._clauses("NOT MATCHED", unmatched, tests),
        ]
        if clauses:
            sql = f"{start}MERGE INTO t USING {source} ON {on} {' '.join(clauses)}"
            self._both(sql, late_checks=True)

    def _clauses(self, when: str, actions: list[str], tests: list[str]) -> list[str]:
        conditions = [
            f" AND {test}" for test in self.random.sample(tests, self.random.randrange(3))
        ]
        conditions += [""] * (self.random.random() < 0.7)
        return [f"WHEN {when}{test} THEN {self.random.choice(actions)}" for test in conditions]
