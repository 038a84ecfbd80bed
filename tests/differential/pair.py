"""Orrery and PostgreSQL side by side, with a transcript that replays Orrery's side."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

import psycopg

from differential.dialect import for_orrery, for_postgres
from harness.answers import Quotient, Rows, ordered_difference, unordered_difference
from harness.csv_text import format_csv, parse_csv
from harness.daemon import CommandError, CrashError, Daemon
from harness.sql_file import cell

MAX_ROWS = 20_000
QUERIES_PER_SCRIPT = 20
DIVIDER = "next_result"


@dataclass(frozen=True)
class Query:
    sql: str
    ordered: bool = False


@dataclass(frozen=True)
class Mismatch:
    sql: str
    problem: str
    test_file: str
    """The changes so far and the query, for tests/harness/run-sql."""

    def __str__(self) -> str:
        return f"{self.sql}\n  => {self.problem}"


class Pair:
    def __init__(self, daemon: Daemon, postgres: psycopg.Connection[tuple[object, ...]]) -> None:
        self.daemon = daemon
        self.postgres = postgres
        self.records: list[str] = []
        self.mismatches: list[Mismatch] = []
        self.compared = 0
        self.skipped = 0
        """Queries that PostgreSQL failed, as by an overflow, or that gave too many rows."""
        postgres.autocommit = True
        postgres.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        postgres.execute("SET statement_timeout = '20s'")

    @property
    def transcript(self) -> str:
        return "".join(f"{record}\n\n" for record in self.records)

    def execute(self, sql: str) -> None:
        self.postgres.execute(for_postgres(sql))
        self.records.append(f"statement ok\n{for_orrery(sql)}")
        self.daemon.execute(for_orrery(sql))

    def load(self, table: str, header: Sequence[str], rows: Rows, *options: str) -> None:
        """Loads Orrery alone."""
        csv = ",".join(header) + "\n" + format_csv(rows)
        self.records.append(f"{shlex.join(['load', table, *options])}\n{csv.rstrip()}")
        self.daemon.load_text(table, csv, *options)

    def compact(self, *table: str) -> None:
        self.records.append(shlex.join(["compact", *table]))
        self.daemon.run("compact", *table)

    def restart(self, *flags: str) -> None:
        self.records.append(shlex.join(["restart", *flags]))
        self.daemon.restart(*flags)

    def kill(self, *flags: str) -> None:
        """And starts again. A transcript can only restart."""
        self.records.append(shlex.join(["restart", *flags]))
        self.daemon.kill()
        self.daemon.flags = flags
        self.daemon.start()

    def compare(self, queries: Sequence[Query]) -> None:
        self.postgres.execute("ANALYZE " + self._postgres_tables())
        answered = [
            (query, rows) for query in queries if (rows := self.right_answer(query)) is not None
        ]
        self.compared += len(answered)
        self.skipped += len(queries) - len(answered)
        for start in range(0, len(answered), QUERIES_PER_SCRIPT):
            self._compare_script(answered[start : start + QUERIES_PER_SCRIPT])

    def _postgres_tables(self) -> str:
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        return ", ".join(str(name) for (name,) in self.postgres.execute(sql))

    def right_answer(self, query: Query) -> Rows | None:
        """None if the query is to be skipped."""
        sql = f"SELECT * FROM ({for_postgres(query.sql)}) answer LIMIT {MAX_ROWS + 1}"
        try:
            rows = self.postgres.execute(sql).fetchall()
        except (psycopg.DataError, psycopg.NotSupportedError, psycopg.errors.QueryCanceled):
            return None
        return rows if len(rows) <= MAX_ROWS else None

    def _compare_script(self, answered: Sequence[tuple[Query, Rows]]) -> None:
        """Starting the client costs more than most queries do, so one start serves many."""
        script = "".join(
            f"{mode} {for_orrery(query.sql)};\nSELECT 1 AS {DIVIDER};\n"
            for query, _ in answered
            for mode in ("DESCRIBE", "")
        )
        try:
            output = self.daemon.execute(script)
        except (CommandError, CrashError) as error:
            if self.daemon.process.poll() is not None:
                self.daemon.start()
            if len(answered) == 1:
                self._record(*answered[0], str(error).strip())
            else:
                for one in answered:
                    self._compare_script([one])
            return
        results = _split_results(output)
        for (query, rows), types, actual in zip(answered, results[::2], results[1::2], strict=True):
            expected = _with_quotients(rows, [column[1] for column in types])
            differ = ordered_difference if query.ordered else unordered_difference
            if difference := differ(expected, actual):
                self._record(query, expected, difference)

    def _record(self, query: Query, expected: Rows, problem: str) -> None:
        sql = for_orrery(query.sql)
        lines = ["\t".join(cell(_printed(value)) for value in row) for row in expected]
        record = ["query" if query.ordered else "query rowsort", sql, "----", *lines, ""]
        self.mismatches.append(Mismatch(sql, problem, self.transcript + "\n".join(record)))


def _with_quotients(rows: Rows, types: Sequence[object]) -> Rows:
    """Marks the numerics of the columns that Orrery sends as doubles."""
    return [
        [
            Quotient(value) if kind == "double precision" and isinstance(value, Decimal) else value
            for value, kind in zip(row, types, strict=True)
        ]
        for row in rows
    ]


def _split_results(output: str) -> list[Rows]:
    """Each part starts with a header, and all but the first with the divider's own row too."""
    runs = groupby(parse_csv(output), lambda row: row == (DIVIDER,))
    first, *others, _ = (list(rows) for is_divider, rows in runs if not is_divider)
    return [first[1:], *(rows[2:] for rows in others)]


def _printed(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace("nan", "NaN").replace("inf", "Infinity")
    return None if value is None else str(value).replace("+00:00", "+00")
